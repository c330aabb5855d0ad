"""Network cameras."""

import time
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from math import inf
from typing import TYPE_CHECKING

from appliance.capture.frame import Frame
from appliance.capture.recording import MAX_VIDEO_PIXELS
from appliance.domain.camera_names import label
from appliance.domain.errors import Unavailable
from appliance.domain.kinds import Spectrum

if TYPE_CHECKING:
    from av import VideoFrame

OPEN_SECONDS, READ_SECONDS = 5.0, 1.5
LATE_SECONDS = 0.1
GAP_SECONDS = 0.6
BEHIND_SECONDS = 3.0
CATCHING_UP, STEADY_SECONDS = 0.05, 0.25
DRIFT = 0.01  # How much slower than ours the camera's clock may run.
# Probing is cut short: by default it spends seconds on guessing the frame rate.
OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video", "probesize": "32", "fpsprobesize": "0"}


class StreamClock:
    """Converts a stream's timestamps.

    When a frame was taken, on our clock. The quickest frame so far counts as having had no delay.
    """

    def __init__(self) -> None:
        self._offset = self._steady_offset = inf
        self._arrived = self._caught_up_at = 0.0

    def taken(self, stamp: float, arrived: float) -> float | None:
        """None while frames come faster than they were taken, as a backlog does, whose age cannot be known."""
        self._offset = min(self._offset + DRIFT * (arrived - self._arrived), arrived - stamp)
        self._arrived, self._steady_offset = arrived, max(self._steady_offset, self._offset)
        if self._offset < self._steady_offset - CATCHING_UP:
            self._steady_offset, self._caught_up_at = self._offset, arrived
        return stamp + self._offset if arrived - self._caught_up_at > STEADY_SECONDS else None


@dataclass(frozen=True)
class Stream:
    """A network camera, read over RTSP."""

    address: str = field(repr=False)
    spectrum: Spectrum = "visible"

    def frames(self) -> Generator[Frame, None, None]:
        import av

        clock, cause = StreamClock(), "the stream ended"
        try:
            with av.open(self.address, format="rtsp", options=OPTIONS, timeout=(OPEN_SECONDS, READ_SECONDS)) as link:
                for stream in link.streams.video[:1]:
                    stream.codec_context.options = {"max_pixels": str(MAX_VIDEO_PIXELS)}
                    stream.codec_context.thread_count = 1
                    for stamp, frame in _whole(link.decode(stream)):
                        now = time.monotonic()
                        taken = clock.taken(stamp, now)
                        if taken is None:
                            continue
                        if now - taken > BEHIND_SECONDS:
                            cause = "the stream runs late; use the camera's smaller sub-stream"
                            break
                        if now - taken < LATE_SECONDS:
                            yield Frame(frame.to_ndarray(format="bgr24"), taken, self.spectrum)
        except av.FFmpegError as error:
            cause = "no answer in time" if isinstance(error, av.ExitError) else str(error.strerror)
        # Raised out here, so that it is not chained to PyAV's error, whose text holds the password.
        raise Unavailable(f"camera {label(self.address)}: {cause}")


def _whole(frames: "Iterable[VideoFrame]") -> "Iterator[tuple[float, VideoFrame]]":
    """With their stamps. After a gap, parts of the old picture stay in the new ones until the next key frame."""
    last = -inf
    for frame in frames:
        if frame.time is not None and (frame.key_frame or frame.time - last < GAP_SECONDS):
            last = frame.time
            yield frame.time, frame
