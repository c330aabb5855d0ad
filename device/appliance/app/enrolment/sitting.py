"""Enrolling at the door's camera from afar. Nothing is stored until the operator has seen the face and approved it."""

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from appliance.app.client import Client
from appliance.app.enrolment.check import CheckEnrolment
from appliance.app.enrolment.command import Enrol
from appliance.app.people.commands import Saved
from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError, Conflict, NotFound
from appliance.domain.kinds import Spectrum
from appliance.domain.shot import NewFace

WATCH_SECONDS = 10.0  # The camera is left alone once nobody has asked after the sitting for this long.
APPROVAL_SECONDS = 300.0  # Shots that are not approved in this time are forgotten.
Stage: TypeAlias = Literal["capturing", "ready", "failed"]


class SittingView(Checked):
    """How a sitting stands."""

    id: str
    stage: Stage
    message: str  # What the person at the camera should do, or why it has failed.
    pictures: tuple[bytes, ...]  # When it is ready: each shot, as JPEG.


@dataclass
class Sitting:
    """One person's turn at the camera."""

    operator: str
    terms: Enrol
    watched_at: float
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    stage: Stage = "capturing"
    message: str = "starting"
    face: NewFace | None = None
    ended_at: float | None = None

    def lapsed(self, now: float) -> bool:
        if self.ended_at is None:
            return now - self.watched_at > WATCH_SECONDS
        return now - self.ended_at > APPROVAL_SECONDS


class Abandoned(ApplianceError):
    """Stops the capture of a sitting that was cancelled, or that nobody watches."""


class CameraSittings:
    """The sittings of one process: `start` one, `watch` it every second or so, then `approve` or `cancel` it.

    Each belongs to the actor who started it, and only one at a time has the camera.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.RLock()
        self._capturing = threading.Lock()  # So that no two sets of networks are in memory at once.
        self._sittings: dict[str, Sitting] = {}

    def start(
        self, client: Client, terms: Enrol, spectrum: Spectrum = "visible", door: str | None = None
    ) -> SittingView:
        """In place of any sitting that this actor has. `terms` is the enrolment without its face.

        At a head, `door` names the door whose camera is meant.
        """
        client.send(CheckEnrolment(terms=terms))
        with self._lock:
            others = {key: each for key, each in self._current().items() if each.operator != client.actor.name}
            if any(each.stage == "capturing" for each in others.values()):
                raise Conflict("someone else is being enrolled at the camera; try again in a minute")
            sitting = Sitting(client.actor.name, terms, self._clock())
            self._sittings = others | {sitting.id: sitting}
        own_client = Client(client.site, client.actor)  # The caller's ends with its request.
        threading.Thread(target=self._run, args=(sitting, own_client, spectrum, door), daemon=True).start()
        return self.watch(client, sitting.id)

    def watch(self, client: Client, sitting_id: str) -> SittingView:
        with self._lock:
            sitting = self._own(client, sitting_id)
            sitting.watched_at = self._clock()
            pictures = tuple(shot.crop.picture for shot in sitting.face.shots) if sitting.face else ()
            return SittingView(id=sitting.id, stage=sitting.stage, message=sitting.message, pictures=pictures)

    def cancel(self, client: Client, sitting_id: str) -> None:
        """One that has ended already is no error."""
        with self._lock:
            if (sitting := self._sittings.get(sitting_id)) and sitting.operator == client.actor.name:
                del self._sittings[sitting_id]

    def approve(self, client: Client, sitting_id: str, terms: Enrol | None = None) -> Saved:
        """Stores the face. After a refusal the shots are kept, so that it can be tried with mended `terms`."""
        with self._lock:
            sitting = self._own(client, sitting_id)
            if sitting.face is None:
                raise Conflict(f"this sitting has no face to approve: {sitting.message}")
            saved = client.send((terms or sitting.terms).model_copy(update={"face": sitting.face}))
            del self._sittings[sitting_id]
            return saved

    def _current(self) -> dict[str, Sitting]:
        with self._lock:
            self._sittings = {key: each for key, each in self._sittings.items() if not each.lapsed(self._clock())}
            return self._sittings

    def _own(self, client: Client, sitting_id: str) -> Sitting:
        sitting = self._current().get(sitting_id)
        if sitting is None or sitting.operator != client.actor.name:
            raise NotFound("this sitting has ended, and its shots are forgotten; start another")
        return sitting

    def _run(self, sitting: Sitting, client: Client, spectrum: Spectrum, door: str | None) -> None:
        from appliance.app.enrolment.reader import FaceReader

        def guide(hint: str) -> None:
            if sitting.id not in self._current():
                raise Abandoned("nobody is watching")
            sitting.message = hint

        face, message = None, "the capture has failed"
        try:
            with self._capturing, client:
                guide("starting")
                face, message = (
                    FaceReader(client, spectrum).from_camera(guide, door=door).face,
                    "approve these shots, or cancel",
                )
        except ApplianceError as error:
            message = str(error)
        finally:
            with self._lock:
                self._current()  # One that has lapsed meanwhile is not revived by its end.
                sitting.face, sitting.message, sitting.ended_at = face, message, self._clock()
                sitting.stage = "ready" if face else "failed"
        if face:  # If nobody approves it, it must not wait in memory for the next request.
            forget = threading.Timer(APPROVAL_SECONDS + 1, self._current)
            forget.daemon = True
            forget.start()
