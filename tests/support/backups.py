"""Backing up and restoring in the test's own process."""

import io

from appliance.app.backup.create import backup
from appliance.app.backup.restore import accept_unless_damaged, restore

PHRASE = "four wörds are enough"


def saved(site):
    return b"".join(backup(site.folder, PHRASE))


def put_back(site, content, reviewer=accept_unless_damaged):
    """Gives the notes."""
    return " ".join(restore(site.folder, io.BytesIO(content), "file", PHRASE, "a test", reviewer).notes)


def intact(site):
    with site.folder.store() as store:
        return store.database.sound() and not store.log.check().faults


def flip(path, at=0):
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    path.write_bytes(content)
