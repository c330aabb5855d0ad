"""Uploaded photos, held in memory for one request."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import request

from appliance.domain.errors import ApplianceError


@contextmanager
def upload_folder() -> Iterator[Path]:
    """Errors name its files as the user knows them."""
    with TemporaryDirectory() as folder:
        try:
            yield Path(folder)
        except ApplianceError as error:
            raise error.reworded(str(error).replace(f"{folder}/", "")) from error


def saved_photos(folder: Path) -> list[Path]:
    """Each under its own name. Phones give many photos one name, so a repeat is numbered."""
    paths = []
    for index, upload in enumerate(filter(None, request.files.getlist("photos")), 1):
        from appliance.capture.recording import is_video

        name = (upload.filename or "").replace("\\", "/").rpartition("/")[2].replace("\0", "")
        while (folder / name).exists():
            name = f"{index} {name}"
        if is_video(folder / name):
            raise ApplianceError(f"{name}: the console takes photos; `appliance enroll` takes videos too")
        upload.save(folder / name)
        upload.close()  # Or each would be in memory twice.
        paths.append(folder / name)
    return paths
