"""The demo's three attempts, each put to the real daemon."""

import queue
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from appliance.app.control import writer_of
from appliance.app.enrolment.session import EnrolmentSession
from appliance.app.events import Event
from appliance.app.people.changes import Credentials, Enrol, Remove
from appliance.app.setup import create_site
from appliance.app.site import Site
from appliance.arrays import Pixels
from appliance.capture.photos import read_photo
from appliance.daemon.camera import door_frames
from appliance.daemon.daemon import Daemon
from appliance.hardware.simulated import SimulatedLock
from appliance.recognition.networks import Networks

OWNER, STRANGER = "s5", "s6"
CARD = "1001"
ENROLLED_PHOTOS = 5


@dataclass(frozen=True)
class Scene:
    who: str
    image: Pixels
    decision: Event
    released: bool
    should_open: bool

    @property
    def headline(self) -> str:
        return f"{self.who} {'granted' if self.decision.fields['granted'] else 'denied'}"

    @property
    def detail(self) -> str:
        fields = self.decision.fields
        score = "" if fields["score"] is None else f"score {fields['score']:.2f}, "
        lock = "lock released" if self.released else "lock stayed shut"
        return f"{fields['reason']} ({score}{fields['ms']:.0f} ms, {lock})"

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
        create_site(site, networks.bundle)
        stranger = _stage(samples[STRANGER], Path(scratch) / "stranger")
        session = EnrolmentSession(networks)
        if camera:
            with closing(door_frames(site, camera)) as frames:
                portrait = next(frames).image
                session.add_camera(frames, guide)
        else:
            tell("The sample faces are grey photos, whose liveness cannot be judged, so each attempt uses a card too.")
            for photo in samples[OWNER][:ENROLLED_PHOTOS]:
                session.add_path(photo)
            camera, portrait = _stage(samples[OWNER][ENROLLED_PHOTOS:], Path(scratch) / "owner")
        with writer_of(site) as writer:
            face = session.finish()
            writer.perform(Enrol(name="owner", consent="demo", credentials=Credentials(card=CARD), face=face))
        tell(f"Enrolled the owner from {len(face.crops)} shots, with card {CARD}.")

        def play(who: str, source: str, image: Pixels, should_open: bool = False) -> Scene:
            scene = Scene(who, image, *_attempt(site, source), should_open)
            tell(f"{scene.headline}: {scene.detail}")
            return scene

        scenes = [
            play("owner", camera, portrait, should_open=True),
            play("stranger with a stolen card", *stranger),
        ]
        with writer_of(site) as writer:
            writer.perform(Remove(name="owner"))
        return [*scenes, play("removed person", camera, portrait)]


def _stage(photos: Sequence[Path], folder: Path) -> tuple[str, Pixels]:
    """The photos as frames of a camera: a folder to play, and its first frame."""
    folder.mkdir()
    frames = [cv2.resize(read_photo(photo), None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC) for photo in photos]
    for index, frame in enumerate(frames * 3):
        cv2.imwrite(str(folder / f"{index}.png"), cv2.copyMakeBorder(frame, 48, 48, 48, 48, cv2.BORDER_REPLICATE))
    return str(folder), frames[0]


def _attempt(site: Site, source: str) -> tuple[Event, bool]:
    """Start the daemon, swipe the card, and stop at the first decision."""
    decisions: queue.SimpleQueue[Event] = queue.SimpleQueue()
    lock = SimulatedLock()

    def listen(event: Event) -> None:
        if event.kind == "decision":
            decisions.put(event)
            with daemon.controller.lock:  # Once this is free, the decision has reached the door.
                daemon.stop()

    with Daemon(site, source, [listen], lock) as daemon:
        daemon.reader.swipe(CARD)
        daemon.run()
    return decisions.get(timeout=1), any(released for _, released in lock.changes)
