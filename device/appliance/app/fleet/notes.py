"""Encrypted settings. Being in the database, they go into backups, and change in the same transaction as people."""

from base64 import b64decode, b64encode
from typing import TypeVar

from appliance.domain.checked import Checked
from appliance.domain.errors import Cure, StoreFailed
from appliance.store.database import Database

Note = TypeVar("Note", bound=Checked)
SALT = b"fleet"


def read_note(database: Database, name: str, kind: type[Note]) -> Note | None:
    if not (stored := database.setting(f"fleet {name}")):
        return None
    try:
        return kind.model_validate_json(database.vault.unseal(SALT, f"fleet {name}", b64decode(stored)))
    except ValueError as error:
        raise StoreFailed(f"the stored {name} is damaged, or of a later release", Cure.RESTORE) from error


def write_note(database: Database, name: str, note: Checked | None) -> None:
    sealed = database.vault.seal(SALT, f"fleet {name}", note.model_dump_json().encode()) if note else b""
    database.set(f"fleet {name}", b64encode(sealed).decode())
