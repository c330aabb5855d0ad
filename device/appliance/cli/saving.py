"""Writing what a command exports."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from appliance.cli.options import the_site
from appliance.domain.errors import ApplianceError
from appliance.files import whole_file


@contextmanager
def saving(path: Path) -> Iterator[BinaryIO]:
    """A private file that appears whole or not at all, or for `-` to standard output."""
    if str(path) == "-":
        yield sys.stdout.buffer
        return
    path = file_to_save(path)
    try:
        with whole_file(path) as file:
            yield file
    except OSError as error:
        raise ApplianceError(f"{path}: not written: {error.strerror}") from error


def file_to_save(path: Path) -> Path:
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise ApplianceError(f"{path}: expected the name of a file, in a folder that exists")
    path, site = path.resolve(), the_site()
    if path.parent == site.home.resolve() and path.name.startswith(("site.", site.config_path.name)):
        raise ApplianceError(f"{path}: is a name that the site uses itself; choose another")
    return path
