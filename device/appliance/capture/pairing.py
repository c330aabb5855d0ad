"""Frames of several spectra, put together by time."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

from appliance.capture.frame import Frame, Source
from appliance.capture.thermal import changing
from appliance.domain.kinds import Spectrum

PAIR_SECONDS = 0.2  # Nearly two frames of the slowest thermal camera that shows shapes.
PAUSE_SECONDS = 2.0  # A thermal camera's shutter closes for about a second.


def paired(lead: Frame, nearest: Mapping[Spectrum, Frame | None]) -> Frame:
    """The lead frame, with those of the other sensors' nearest frames that show the same moment."""
    others: dict[Spectrum, Frame | None] = dict.fromkeys(nearest)
    waiting = False
    for spectrum, frame in nearest.items():
        # One photo beside a video is a frozen picture.
        if frame and (lead.still or not frame.still):
            if abs(frame.time - lead.time) <= PAIR_SECONDS:
                others[spectrum] = frame
            else:
                waiting |= abs(frame.time - lead.time) < PAUSE_SECONDS
    return replace(lead, others=others, waiting=waiting)


@dataclass(frozen=True)
class Together:
    """Recordings that began at the same moment. None stands for a sensor of the rig that was not recorded."""

    lead: Source
    others: Mapping[Spectrum, Source | None]

    def frames(self) -> Generator[Frame, None, None]:
        with ExitStack() as stack:
            followers = {}
            for spectrum, source in self.others.items():
                frames: Iterator[Frame] = stack.enter_context(closing(source.frames())) if source else iter(())
                followers[spectrum] = _Follower(changing(frames) if spectrum == "thermal" else frames)
            for lead in stack.enter_context(closing(self.lead.frames())):
                yield paired(lead, {spectrum: each.nearest(lead.time) for spectrum, each in followers.items()})


class _Follower:
    def __init__(self, frames: Iterator[Frame]) -> None:
        self._frames = frames
        self._current, self._next = next(frames, None), next(frames, None)

    def nearest(self, time: float) -> Frame | None:
        while self._current and self._next and abs(self._next.time - time) <= abs(self._current.time - time):
            self._current, self._next = self._next, next(self._frames, None)
        return self._current
