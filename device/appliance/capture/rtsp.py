"""Network cameras."""

import time
from collections.abc import Generator
from dataclasses import dataclass, field
from math import inf

from appliance.capture.frame import Frame
from appliance.capture.names import label
from appliance.capture.recording import MAX_VIDEO_PIXELS
from appliance.errors import ApplianceError
from appliance.kinds import Spectrum

OPEN_SECONDS, READ_SECONDS = 5.0, 1.5
LATE_SECONDS = 0.15
BEHIND_SECONDS = 3.0
DRIFT = 0.01  # How much slower than ours the camera's clock may run.
# Probing is cut short: by default it spends seconds on guessing the frame rate.
OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video", "probesize": "32", "fpsprobesize": "0"}


class StreamClock:
    """When a frame was taken, on our clock. The quickest frame so far counts as having had no delay."""

    def __init__(self) -> None:
        self._offset, self._arrived = inf, 0.0

    def taken(self, stamp: float, arrived: float) -> float:
        self._offset = min(self._offset + DRIFT * (arrived - self._arrived), arrived - stamp)
        self._arrived = arrived
        return stamp + self._offset


@dataclass(frozen=True)
class Stream:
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
                    for frame in link.decode(stream):
                        now = time.monotonic()
                        taken = now if frame.time is None else clock.taken(frame.time, now)
                        if now - taken > BEHIND_SECONDS:
                            cause = "the stream runs late; use the camera's smaller sub-stream"
                            break
                        if now - taken < LATE_SECONDS:
                            yield Frame(frame.to_ndarray(format="bgr24"), taken, self.spectrum)
        except av.FFmpegError as error:
            cause = "no answer in time" if isinstance(error, av.ExitError) else str(error.strerror)
        # Raised out here, so that it is not chained to PyAV's error, whose text holds the password.
        raise ApplianceError(f"camera {label(self.address)}: {cause}")
