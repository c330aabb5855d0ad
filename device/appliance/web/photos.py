"""Reading faces in uploaded photos, which are held in memory for one request."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING, TypeAlias

from flask import request

from appliance.app.bulk.plan import ImportPlan, plan_import
from appliance.app.bulk.request import ImportRequest
from appliance.domain.errors import ApplianceError, Unavailable, concerning
from appliance.domain.kinds import Spectrum
from appliance.domain.shot import NewFace
from appliance.web.context import client, context

if TYPE_CHECKING:
    from appliance.app.enrolment.reader import FaceReader

MOST_PHOTOS = 60  # Of one person.
LONGEST_NAME = 200  # In bytes, which leaves room for a number before it.
WAIT_SECONDS = 30.0
Upload: TypeAlias = tuple[str, IO[bytes]]  # With the name that its sender gave it.


def form_photos() -> list[Upload]:
    return [(upload.filename, upload.stream) for upload in request.files.getlist("photos") if upload.filename]


def read_face(uploads: Sequence[Upload], spectrum: Spectrum) -> tuple[NewFace, list[str]]:
    """With a sentence for each photo that was passed over."""
    with concerning("photos"), _saved(uploads) as photos:
        if not 0 < len(photos) <= MOST_PHOTOS:
            raise ApplianceError(f"choose 1 to {MOST_PHOTOS} photos, not {len(photos)}")
        reading = _reader(spectrum).from_paths(photos, forgiving=True)
    return reading.face, [f"Skipped {Path(origin).name}: {cause}." for origin, cause in reading.passed_over.items()]


def plan_upload(sheet: bytes, asked: ImportRequest, uploads: Sequence[Upload]) -> ImportPlan:
    """A cell can name only an upload, and never a file on the door. Browsers send names without their folders."""
    sent, meant = Counter(_file_name(name).casefold() for name, _ in uploads), dict[str, str]()
    with _saved(uploads) as photos:
        reader, uploaded = _reader("visible") if photos else None, {photo.name.casefold(): photo for photo in photos}

        def face_in(cell: str) -> NewFace:
            name = _file_name(cell).casefold()
            if not (reader and name in uploaded):
                raise ApplianceError(f"the photo {cell[:300]!r} is not among those uploaded")
            if sent[name] > 1 or meant.setdefault(name, cell) != cell:
                raise ApplianceError(f"several photos are called {name!r}; give each a name of its own")
            try:
                return reader.from_paths([uploaded[name]]).face
            except ApplianceError as error:
                raise _as_the_user_knows_it(error, uploaded[name].parent) from error

        return plan_import(client(), sheet, asked, face_in)


@contextmanager
def _saved(uploads: Sequence[Upload]) -> Iterator[list[Path]]:
    """One request at a time, so that no two sets of networks are in memory at once."""
    busy = context().enrolling
    if not busy.acquire(timeout=WAIT_SECONDS):
        raise Unavailable("another enrolment or import is under way; try again when it ends")
    try:
        with TemporaryDirectory() as folder:
            try:
                yield [_save(upload, Path(folder), number) for number, upload in enumerate(uploads, 1)]
            except ApplianceError as error:
                raise _as_the_user_knows_it(error, Path(folder)) from error
    finally:
        busy.release()


def _save(upload: Upload, folder: Path, number: int) -> Path:
    """Under its own name. Phones give many photos one name, so a repeat is numbered."""
    from appliance.capture.recording import is_video

    name, content = _file_name(upload[0]), upload[1]
    while (folder / name).exists():
        name = f"{number} {name}"
    if is_video(folder / name):
        raise ApplianceError(f"{name}: only photos can be uploaded; `appliance enroll` takes videos too")
    with content, (folder / name).open("wb") as file:  # Closed, or each would be in memory twice.
        shutil.copyfileobj(content, file)
    return folder / name


def _file_name(given: str) -> str:
    name = PurePosixPath(given.replace("\\", "/").replace("\0", "")).name
    return name.encode(errors="replace")[-LONGEST_NAME:].decode(errors="ignore")


def _as_the_user_knows_it(error: ApplianceError, folder: Path) -> ApplianceError:
    return error.reworded(str(error).replace(f"{folder}/", ""))


def _reader(spectrum: Spectrum) -> "FaceReader":
    from appliance.app.enrolment.reader import FaceReader

    return FaceReader(client(), spectrum)
