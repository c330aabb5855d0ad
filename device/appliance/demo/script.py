"""The demo's three attempts, each put to the real daemon."""

import queue
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from appliance.app.camera import door_frames
from appliance.app.client import Client
from appliance.app.door_orders import Swipe
from appliance.app.enrolment.command import Enrol
from appliance.app.enrolment.reader import FaceReader
from appliance.app.maintenance import CreateSite
from appliance.app.people.commands import RemovePerson
from appliance.app.site import Site
from appliance.arrays import Pixels
from appliance.capture.photos import read_photo
from appliance.daemon.daemon import Daemon
from appliance.demo.doorway import save_frames
from appliance.domain.actor import Actor
from appliance.domain.event import Event, EventKind, Measures
from appliance.domain.wording import headline, reason_of
from appliance.hardware.simulated import SimulatedLock
from appliance.recognition.networks import Networks

OWNER, STRANGER = "s5", "s6"
CARD = "1001"
ENROLLED_PHOTOS = 5
ACTOR = Actor.owner("demo")


@dataclass(frozen=True)
class Scene:
    """One attempt of the demo, and how it ended."""

    who: str
    image: Pixels
    decision: Event
    released: bool
    should_open: bool

    @property
    def headline(self) -> str:
        return f"{self.who} {headline(self.decision)}"

    @property
    def detail(self) -> str:
        measures = self.decision.measures or Measures()
        score = "" if measures.score is None else f"score {measures.score:.2f}, "
        lock = "lock released" if self.released else "lock stayed shut"
        return f"{reason_of(self.decision)} ({score}{measures.ms:.0f} ms, {lock})"

    @property
    def as_expected(self) -> bool:
        return self.released == self.should_open


def perform(
    networks: Networks,
    samples: Mapping[str, Sequence[Path]],
    camera: str | None,
    tell: Callable[[str], None],
    guide: Callable[[str], None],
) -> list[Scene]:
    with TemporaryDirectory() as scratch:
        site = Site(Path(scratch) / "site")
        stranger = _stage(samples[STRANGER], Path(scratch) / "stranger")
        with Client(site, ACTOR) as client:
            client.send(CreateSite(bundle=networks.bundle.path))
            if camera:
                with closing(door_frames(client, camera)) as frames:
                    portrait = next(frames).image
                face = FaceReader(client).from_camera(guide, camera).face
            else:
                tell("The sample faces are grey, so liveness cannot be judged, and each attempt uses a card too.")
                face = FaceReader(client).from_paths(samples[OWNER][:ENROLLED_PHOTOS]).face
                camera, portrait = _stage(samples[OWNER][ENROLLED_PHOTOS:], Path(scratch) / "owner")
            owner = client.send(Enrol(name="owner", consent="demo", cards=(CARD,), face=face)).person
        tell(f"Enrolled the owner from {len(face.shots)} shots, with card {CARD}.")

        def play(who: str, source: str, image: Pixels, should_open: bool = False) -> Scene:
            scene = Scene(who, image, *_attempt(site, source), should_open)
            tell(f"{scene.headline}: {scene.detail}")
            return scene

        scenes = [
            play("owner", camera, portrait, should_open=True),
            play("stranger with a stolen card", *stranger),
        ]
        with Client(site, ACTOR) as client:
            client.send(RemovePerson(person=owner.id))
        return [*scenes, play("removed person", camera, portrait)]


def _stage(photos: Sequence[Path], folder: Path) -> tuple[str, Pixels]:
    """The photos as frames of a camera: a folder to play, and the first photo."""
    return str(save_frames(photos, folder, repeats=4)), read_photo(photos[0])


def _attempt(site: Site, source: str) -> tuple[Event, bool]:
    """Start the daemon, swipe the card, and stop at the first decision."""
    decisions: queue.SimpleQueue[Event] = queue.SimpleQueue()
    lock = SimulatedLock()

    def listen(event: Event) -> None:
        if event.kind == EventKind.DECISION:
            decisions.put(event)
        # After a grant, the door has yet to release the lock.
        if event.granted is False or event.kind == EventKind.LOCK:
            daemon.stop()

    with Daemon(site, source, [listen], lock) as daemon:
        Swipe(card=CARD).send_to(daemon, ACTOR)
        daemon.run()
    return decisions.get(timeout=1), any(released for _, released in lock.changes)
