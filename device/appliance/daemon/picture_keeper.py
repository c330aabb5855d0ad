"""The daemon's thread for pictures of attempts."""

import time
from collections import deque
from contextlib import closing
from dataclasses import dataclass
from math import inf

from appliance.access.decision import Decision
from appliance.app.log.pictures import erase_due_pictures, keep_picture, wants_picture
from appliance.app.state import SiteState
from appliance.app.writer import SiteWriter
from appliance.daemon.vision_messages import Snapshot
from appliance.domain.errors import ApplianceError
from appliance.domain.event import EventReason, fault_event
from appliance.hardware.worker import Worker
from appliance.store.log.pictures import DamagedPictures

TICK_SECONDS = 0.2
SWEEP_SECONDS = 60.0
FRESH_SECONDS = 2.0  # An older picture is not of whoever gave a card just now.
FACES_HELD = 8
FACE_SECONDS = 15.0  # No attempt lasts this long.
MOST_WAITING = 100


@dataclass(frozen=True)
class _Pictured:
    decision: Decision
    attempt: str
    jpeg: bytes


class PictureKeeper(Worker):
    """Pairs each decision with what the camera saw, stores that once the door has acted, and erases what is due."""

    def __init__(self, writer: SiteWriter) -> None:
        self._writer = writer
        with writer.locked() as state:
            self._shared = state  # Only its `site` and `config` are used.
        self._latest: Snapshot | None = None
        self._faces: dict[int, Snapshot] = {}  # By track. Replaced whole, since readers' threads use it too.
        self._waiting: deque[_Pictured] = deque(maxlen=MOST_WAITING)
        self._fault: str | None = None
        super().__init__()

    @property
    def wanted(self) -> bool:
        return self._shared.config.privacy.pictures != "off"

    def see(self, snapshot: Snapshot) -> None:
        """Of each face, the latest picture in which it was measured is held, rather than one of it turning to go."""
        self._latest = snapshot
        faces = {track: each for track, each in self._faces.items() if snapshot.time - each.time < FACE_SECONDS}
        if snapshot.track is not None:
            held = faces.get(snapshot.track)
            if snapshot.measured or not (held and held.measured):
                faces[snapshot.track] = snapshot
        self._faces = dict(sorted(faces.items(), key=lambda each: each[1].time)[-FACES_HELD:])

    def forget(self) -> None:
        """A new vision process numbers its tracks anew."""
        self._latest, self._faces = None, {}

    def note(self, decision: Decision, attempt: str) -> None:
        """It waits on nothing."""
        if not wants_picture(self._shared.config.privacy, decision.granted):
            return
        snapshot = self._latest if decision.track is None else self._faces.get(decision.track)
        if snapshot and (decision.track is not None or time.monotonic() - snapshot.time < FRESH_SECONDS):
            self._waiting.append(_Pictured(decision, attempt, snapshot.jpeg))

    def _run(self) -> None:
        swept_at, swept_under, stopping = -inf, None, False
        while not stopping:
            stopping, config = self._stopping.wait(TICK_SECONDS), self._shared.config
            if not self.wanted:
                self.forget()
            sweep = config is not swept_under or time.monotonic() - swept_at > SWEEP_SECONDS
            if self._waiting or sweep:
                self._work(sweep, starting=swept_under is None)
            if sweep:
                swept_at, swept_under = time.monotonic(), config

    def _work(self, sweep: bool, starting: bool) -> None:
        """On a connection of its own. A lasting fault is logged once."""
        waiting = [self._waiting.popleft() for _ in range(len(self._waiting))]
        try:
            if waiting or self._shared.store.pictures.path.exists():
                with closing(SiteState(self._shared.site)) as state:
                    state.config = self._shared.config
                    self._store_and_erase(state, waiting, sweep, starting)
            self._fault = None if waiting else self._fault
        except (ApplianceError, OSError) as error:
            if str(error) != self._fault:
                self._fault = str(error)
                self._writer.record(fault_event(EventReason.PICTURES_FAILED, f"pictures of attempts: {error}"))

    def _store_and_erase(self, state: SiteState, waiting: list[_Pictured], sweep: bool, starting: bool) -> None:
        try:
            if sweep:
                erase_due_pictures(state)
            if starting:
                state.store.pictures.drop_unlogged()
            for each in waiting:
                # A refusal that was folded into a count has no entry, so a flood cannot push other pictures out.
                if entry := state.store.log.recent_decision(each.attempt, each.decision.reason):
                    keep_picture(state, entry, each.jpeg)
        except DamagedPictures as error:
            state.store.pictures.drop_all()
            raise error.reworded(f"{error}; all have been erased") from error
