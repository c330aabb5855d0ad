"""Reading a face for a site. Every way to enrol goes through here, so all use the same networks and calibration."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from appliance.app.camera import door_frames, door_registration
from appliance.app.client import Client
from appliance.app.enrolment.session import EnrolmentSession
from appliance.app.models.commands import GetBundle
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Spectrum
from appliance.domain.shot import NewFace
from appliance.parallel import in_parallel
from appliance.recognition.networks import Networks

WORKER_BYTES = 160 * 2**20  # For a photo of 12 megapixels that must be decoded whole. Larger ones take turns.


@dataclass(frozen=True)
class FaceReading:
    """The shots that were kept, and the cause for each file that was passed over."""

    face: NewFace
    passed_over: dict[str, str]


class FaceReader:
    """Turns files or the camera into shots. It runs the networks, so it is never used in the daemon's own process."""

    def __init__(self, client: Client, spectrum: Spectrum = "visible") -> None:
        self._client, self._spectrum = client, spectrum

    @cached_property
    def networks(self) -> Networks:
        return Networks.load(self._client.send(GetBundle()))

    def from_paths(self, paths: Iterable[Path], forgiving: bool = False) -> FaceReading:
        """The error names every bad path. With `forgiving`, bad files are passed over as long as one is good."""
        session, refused, usable = self._session(), dict[str, ApplianceError](), False
        for path in paths:
            try:
                session.add_path(path, forgiving)
                usable = True
            except ApplianceError as error:
                refused[str(path)] = error
        if refused and not (forgiving and usable):
            first = next(iter(refused.values()))
            raise first.reworded("; ".join(map(str, refused.values()))) from first
        causes = {path: str(error).removeprefix(f"{path}: ") for path, error in refused.items()}
        return FaceReading(session.finish(), causes | session.passed_over)

    def from_each(self, paths: Iterable[Path], forgiving: bool = False) -> Iterator[tuple[Path, Future[FaceReading]]]:
        """A path for each person, read on all cores. A broken bundle is one error, and not one for each path."""
        self.networks  # noqa: B018  Loaded here, since only this thread may use the client.
        return in_parallel(lambda path: self.from_paths([path], forgiving), paths, WORKER_BYTES)

    def from_camera(
        self, guide: Callable[[str], None], camera: str | None = None, door: str | None = None
    ) -> FaceReading:
        """By default the site's own camera. At a head, `door` may name any other's."""
        session = self._session(door)
        with closing(door_frames(self._client, camera, paced=False, door=door)) as frames:
            session.add_camera(frames, guide)
        return FaceReading(session.finish(), session.passed_over)

    def _session(self, door: str | None = None) -> EnrolmentSession:
        return EnrolmentSession(self.networks, self._spectrum, door_registration(self._client, door))
