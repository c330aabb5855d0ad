"""Encrypted settings. Being in the database, they go into backups, and change in the same transaction as people."""

from typing import TypeVar

from appliance.domain.checked import Checked
from appliance.store.database import Database

Note = TypeVar("Note", bound=Checked)
SALT = b"fleet"


def read_note(database: Database, name: str, kind: type[Note]) -> Note | None:
    sealed = database.value("SELECT value FROM settings WHERE name = ?", [f"fleet {name}"])
    return kind.model_validate_json(database.vault.unseal(SALT, f"fleet {name}", sealed)) if sealed else None


def write_note(database: Database, name: str, note: Checked | None) -> None:
    database.run("DELETE FROM settings WHERE name = ?", [f"fleet {name}"])
    if note:
        sealed = database.vault.seal(SALT, f"fleet {name}", note.model_dump_json().encode())
        database.run("INSERT INTO settings VALUES (?, ?)", [f"fleet {name}", sealed])
