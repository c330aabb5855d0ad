"""Network cameras."""

import errno
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

from appliance.capture.decoding import from_video
from appliance.capture.frame import Frame
from appliance.capture.recording import MAX_VIDEO_PIXELS
from appliance.capture.tunnel import PORTS, Tunnel
from appliance.config.tls import Trust
from appliance.domain.camera_names import label
from appliance.domain.errors import Unavailable
from appliance.domain.kinds import Spectrum
from appliance.tls import client_context

if TYPE_CHECKING:
    from av import VideoFrame

OPEN_SECONDS, READ_SECONDS = 5.0, 1.5
LATE_SECONDS = 0.1
GAP_SECONDS = 0.6
BEHIND_SECONDS = 3.0
CATCHING_UP, STEADY_SECONDS = 0.05, 0.25
DRIFT = 0.01  # How much slower than ours the camera's clock may run.
# Probing is cut short: by default it spends seconds on guessing the frame rate.
NO_PROBING = {"probesize": "32", "fpsprobesize": "0"}
RTSP_OPTIONS = NO_PROBING | {"rtsp_transport": "tcp", "allowed_media_types": "video"}
# Neither a proxy that is set for downloads nor FFmpeg's own TLS, after a redirect, may stand before the camera.
MJPEG_OPTIONS = NO_PROBING | {"http_proxy": "", "protocol_whitelist": "http,tcp"}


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
    """A network camera, read over RTSP or as MJPEG over HTTP, with or without TLS."""

    address: str = field(repr=False)
    spectrum: Spectrum = "visible"
    trust: Trust = field(default_factory=Trust, repr=False)
    home: Path = Path()

    def frames(self) -> Generator[Frame, None, None]:
        import av

        scheme, _, rest = self.address.partition("://")
        scheme, tunnel = scheme.lower(), None
        address, rtsp = f"{scheme}://{rest}", scheme.startswith("rtsp")
        layout, options = ("rtsp", RTSP_OPTIONS) if rtsp else ("mpjpeg", MJPEG_OPTIONS)
        try:
            with ExitStack() as stack:
                if scheme in PORTS:
                    tunnel = stack.enter_context(closing(Tunnel(address, client_context(self.trust, self.home))))
                    address = tunnel.address
                link = stack.enter_context(
                    av.open(address, "r", format=layout, options=options, timeout=(OPEN_SECONDS, READ_SECONDS))
                )
                for stream in link.streams.video[:1]:
                    stream.codec_context.options = {"max_pixels": str(MAX_VIDEO_PIXELS)}
                    stream.codec_context.thread_count = 1
                    for taken, frame in (_fresh if rtsp else _as_they_arrive)(link.decode(stream)):
                        yield Frame(from_video(frame), taken, self.spectrum)
            cause = "the stream ended"
        except av.FFmpegError as error:
            cause = "no answer in time" if isinstance(error, av.ExitError) else str(error.strerror)
            if not rtsp and (error.errno == errno.EIO or isinstance(error, av.InvalidDataError)):
                cause = "the stream broke off, or is not MJPEG; give the address of the stream, not of a page"
        except (OSError, Unavailable) as error:
            cause = str(error)
        except ValueError:
            cause = "not a valid address; percent-encode the password"
        # Raised out here, so that it is not chained to PyAV's error, whose text holds the password.
        raise Unavailable(f"camera {label(self.address)}: {(tunnel and tunnel.fault) or cause}")


def _fresh(frames: "Iterable[VideoFrame]") -> "Iterator[tuple[float, VideoFrame]]":
    """Those that were taken just now, each with its time on our clock."""
    clock = StreamClock()
    for stamp, frame in _whole(frames):
        now = time.monotonic()
        taken = clock.taken(stamp, now)
        if taken is None:
            continue
        if now - taken > BEHIND_SECONDS:
            raise Unavailable("the stream runs late; use the camera's smaller sub-stream")
        if now - taken < LATE_SECONDS:
            yield taken, frame


def _as_they_arrive(frames: "Iterable[VideoFrame]") -> "Iterator[tuple[float, VideoFrame]]":
    """MJPEG carries no times: FFmpeg makes its stamps up."""
    return ((time.monotonic(), frame) for frame in frames)


def _whole(frames: "Iterable[VideoFrame]") -> "Iterator[tuple[float, VideoFrame]]":
    """With their stamps. After a gap, parts of the old picture stay in the new ones until the next key frame."""
    last = -inf
    for frame in frames:
        if frame.time is not None and (frame.key_frame or frame.time - last < GAP_SECONDS):
            last = frame.time
            yield frame.time, frame
