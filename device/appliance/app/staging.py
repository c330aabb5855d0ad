"""Private scratch folders inside a site, and moving a set of files into the site as one step."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from appliance.files import flush, give_to_owner

SCRATCH = ".scratch-"
COMMITTED = ".restored"


@contextmanager
def scratch(home: Path) -> Iterator[Path]:
    """It is locked while in use, so that `tidy` can tell one that a killed process left."""
    while True:
        folder = Path(tempfile.mkdtemp(dir=home, prefix=SCRATCH))
        with _held(folder, fcntl.LOCK_EX) as held:
            if held:
                try:
                    give_to_owner(folder, home)
                    yield folder
                finally:
                    shutil.rmtree(folder)
                return


def commit(staged: Path, database: Path) -> None:
    """One rename decides. If this process dies after it, the next to open the site moves the rest."""
    home = database.parent
    for path in (*staged.rglob("*"), staged):
        path.chmod(0o700 if path.is_dir() else 0o600)
        give_to_owner(path, home)
        flush(path)
    staged.rename(home / COMMITTED)
    flush(home)
    tidy(database)


def tidy(database: Path) -> None:
    """Finish a commit, and delete the scratch folders that nobody holds."""
    home = database.parent
    with _held(home / COMMITTED, fcntl.LOCK_EX) as held:
        if held:
            # The old database's write-ahead log would corrupt the new one.
            for side in ("-wal", "-shm"):
                Path(f"{database}{side}").unlink(missing_ok=True)
            for path in home.glob(f"{database.stem}.access-*"):  # And so with the access record's side files.
                path.unlink()
            flush(home)
            for path in list((home / COMMITTED).iterdir()):
                path.replace(home / path.name)
            flush(home)
            (home / COMMITTED).rmdir()
            flush(home)
    for folder in home.glob(f"{SCRATCH}*"):
        with _held(folder, fcntl.LOCK_EX | fcntl.LOCK_NB) as held:
            if held:
                shutil.rmtree(folder)


@contextmanager
def _held(folder: Path, how: int) -> Iterator[bool]:
    """False if the folder is gone, or is another's."""
    descriptor, held = None, False
    try:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError, BlockingIOError):
            descriptor = os.open(folder, os.O_RDONLY)
            fcntl.flock(descriptor, how)
            held = folder.exists()
        yield held
    finally:
        if descriptor is not None:
            os.close(descriptor)
