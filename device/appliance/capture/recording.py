"""A photo, a video or a folder of frames, as a source."""

import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from appliance.arrays import Pixels
from appliance.capture.decoding import from_video
from appliance.capture.frame import Frame, Source
from appliance.capture.photos import photos_in, read_samples, to_bgr
from appliance.capture.thermal import from_file
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Spectrum

if TYPE_CHECKING:
    from av import VideoFrame

FOLDER_RATE = 10
MAX_VIDEO_PIXELS = 8192 * 4320
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".gif", ".mpg", ".mpeg", ".ts", ".mts"}
    | {".wmv", ".flv", ".3gp", ".ogv", ".h264", ".mjpeg", ".mjpg"}
)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and not path.is_dir()


@dataclass(frozen=True)
class Recording:
    """A photo, a video or a folder of frames, read as fast as it is asked for."""

    path: Path
    spectrum: Spectrum = "visible"

    def frames(self) -> Generator[Frame, None, None]:
        if self.path.is_dir():
            photos = photos_in(self.path)
            if not photos:
                raise ApplianceError(
                    f"{self.path}: the folder holds no photos to take as frames; name videos one by one"
                )
            for index, photo in enumerate(photos):
                yield self._frame(read_samples(photo), index / FOLDER_RATE, still=len(photos) == 1)
        elif is_video(self.path):
            for seconds, decoded in _decode(self.path):
                turns = round(decoded.rotation / 90)
                if self.spectrum == "thermal":
                    layout = "gray16le" if decoded.format.name.startswith("gray16") else "bgr24"
                    samples = np.ascontiguousarray(np.rot90(decoded.to_ndarray(format=layout), turns))
                    yield self._frame(samples, seconds, still=False)
                else:
                    yield Frame(from_video(decoded, turns), seconds, self.spectrum)
        else:
            yield self._frame(read_samples(self.path), 0.0, still=True)

    def _frame(self, samples: Pixels, seconds: float, still: bool) -> Frame:
        image = from_file(samples) if self.spectrum == "thermal" else to_bgr(samples)
        return Frame(image, seconds, self.spectrum, still)


@dataclass(frozen=True)
class Replay:
    """A recording played at its own rate, as a camera would deliver it."""

    recording: Source

    def frames(self) -> Generator[Frame, None, None]:
        start = None
        for frame in self.recording.frames():
            start = time.monotonic() - frame.time if start is None else start
            time.sleep(max(0, start + frame.time - time.monotonic()))
            yield replace(frame, time=start + frame.time)


def _decode(path: Path) -> "Iterator[tuple[float, VideoFrame]]":
    import av

    count = 0
    try:
        # A playlist with a video's name must not be able to reach the network.
        with av.open(str(path.absolute()), options={"protocol_whitelist": "file"}) as container:
            for stream in container.streams.video[:1]:
                stream.codec_context.options = {"max_pixels": str(MAX_VIDEO_PIXELS)}
                for frame in container.decode(stream):
                    seconds = count / float(stream.average_rate or 25) if frame.time is None else frame.time
                    count += 1
                    yield seconds, frame
    except OSError as error:
        raise ApplianceError(f"{path}: {error.strerror}") from error
    except av.FFmpegError as error:
        cause = f"not a video, or a damaged one ({error.strerror})" if path.stat().st_size else "the file is empty"
        raise ApplianceError(f"{path}: {cause}") from error
    if not count:
        raise ApplianceError(f"{path}: the video has no frames")
