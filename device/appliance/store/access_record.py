"""A second copy of what each person may do, kept beside the database so that a restore gives nothing back.

A person's entry is their record as the database holds it: encrypted under their own key, whose salt is not here.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError, Unavailable
from appliance.domain.history import has_lost_access
from appliance.domain.person import Person
from appliance.domain.shot import spectra_among
from appliance.files import give_to_owner, write_whole
from appliance.store.accounts import ACCOUNTS
from appliance.store.database import Database
from appliance.store.ledger import Ledger
from appliance.store.people import TOMBSTONE, PeopleRepository, is_nobody
from appliance.store.store import Store
from appliance.store.vault import Vault

CHANGES = "changes"  # A signed setting: how many changes the site has seen.
RECORDED_SETTINGS = ("lockdown", ACCOUNTS)
# A head's and a joined door's, so that a restore brings back no door, and makes no door single again.
FLEET_SETTINGS = (
    "door",
    "lockdown_alone",
    "fleet_role",
    "fleet roster",
    "fleet limits",
    "fleet membership",
    "fleet rules",
    "fleet unheard",
    "fleet applied",
)
HEAD = 0  # The row that is nobody's.
_PEOPLE = "SELECT number, id, salt, sealed FROM people LEFT JOIN records ON number = person"


class Head(Checked):
    """What the record knows of the site as a whole."""

    changes: int
    settings: dict[str, str]


class Entry(Checked):
    """What the record knows of one user number."""

    id: str
    sealed: bytes | None  # None once they are removed.
    shots: frozenset[str] = frozenset()  # See `shot_marks`.
    # Of someone who has lost some access. If a restore loses them, they count as removed, or an import would undo that.
    removal_marks: frozenset[str] = frozenset()

    def person(self, vault: Vault, salt: bytes) -> Person | None:
        with suppress(Unavailable):
            return Person.model_validate_json(vault.unseal(salt, "record", self.sealed or b""))
        return None


@dataclass(frozen=True)
class Recorded:
    """As much of an access record as passes its check."""

    head: Head | None
    entries: dict[int, Entry]
    behind: bool  # A change may have reached the database and not the record.

    @property
    def ledger(self) -> Ledger:
        removed = frozenset(entry.id for entry in self.entries.values() if entry.sealed is None)
        return Ledger(highest=max(self.entries, default=0), removed=removed)

    def remember_lost(self, people: PeopleRepository) -> None:
        """After a restore, for those who are on record and no longer in the database."""
        present = set(people.numbers())
        for number in self.entries.keys() - present:
            people.add_removal_marks(self.entries[number].removal_marks)

    def differing(self, database: Database) -> list[int]:
        """The user numbers whose entry is missing, damaged or not the database's."""
        held = {number: entry.sealed for number, entry in self.entries.items()}
        return [
            number
            for number, identity, salt, sealed in database.run(_PEOPLE)
            if (held[number] != (None if salt == TOMBSTONE else sealed) if number in held else not is_nobody(identity))
        ]


class AccessRecord:
    """The file `site.access`: a small SQLite database of signed rows, one for each user number."""

    def __init__(self, path: Path, vault: Vault) -> None:
        self.path, self._vault = path, vault
        self._behind = Path(f"{path}-behind")

    @property
    def behind(self) -> bool:
        return self._behind.exists()

    def mark_behind(self, behind: bool) -> None:
        """The mark is an empty file, which even a full disk has room for."""
        if behind:
            self._behind.touch(0o600)
            give_to_owner(self._behind, self.path.parent)
        else:
            self._behind.unlink(missing_ok=True)

    def read(self) -> Recorded:
        rows = {}
        with suppress(Unavailable), self._connected() as connection:
            for number, signed in connection.execute("SELECT number, CAST(signed AS BLOB) FROM entries"):
                if text := self._vault.verified(f"access {number}", (signed or b"").decode(errors="replace")):
                    rows[number] = text
        head = rows.pop(HEAD, None)
        entries = {number: Entry.model_validate_json(text) for number, text in rows.items()}
        return Recorded(Head.model_validate_json(head) if head else None, entries, self.behind)

    def write(self, store: Store, numbers: Iterable[int]) -> None:
        """Copy the settings and these people. Damage in the database never replaces a sound entry."""
        database = store.database
        settings = {name: database.setting(name) or "" for name in RECORDED_SETTINGS}
        if database.setting("fleet_role"):
            settings |= {name: database.setting(name) or "" for name in FLEET_SETTINGS}
        rows: dict[int, Checked | None] = {number: self._entry(store, number) for number in numbers}
        rows[HEAD] = Head(changes=changes_made(database), settings=settings)
        if not self.path.exists():
            write_whole(self.path, b"")
        with self._connected() as connection, connection:
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("CREATE TABLE IF NOT EXISTS entries (number INTEGER PRIMARY KEY, signed TEXT NOT NULL)")
            connection.executemany(
                "INSERT OR REPLACE INTO entries VALUES (?, ?)",
                [(key, self._vault.sign(f"access {key}", row.model_dump_json())) for key, row in rows.items() if row],
            )

    def sound(self) -> bool:
        with suppress(Unavailable), self._connected() as connection:
            connection.execute("SELECT number, signed FROM entries LIMIT 0")
            return bool(connection.execute("PRAGMA quick_check").fetchone() == ("ok",))
        return False

    def _entry(self, store: Store, number: int) -> Entry | None:
        database = store.database
        with suppress(ApplianceError, ValueError, TypeError):
            ((_, identity, salt, sealed),) = database.run(f"{_PEOPLE} WHERE number = ?", [number])
            if salt == TOMBSTONE:
                return Entry(id=identity, sealed=None)
            person = Person.model_validate_json(self._vault.unseal(salt, "record", sealed))
            marks: frozenset[str] = frozenset()
            with suppress(Unavailable):
                marks = frozenset(shot_marks(database, number).values())
            removal_marks = store.people.removal_marks(person) if has_lost_access(person) else frozenset()
            return Entry(id=identity, sealed=sealed, shots=marks, removal_marks=removal_marks)
        return None

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=rw", uri=True, timeout=0.5)) as opened:
                yield opened
        except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite's message may quote the damaged bytes.
            raise Unavailable(f"{self.path}: {error}") from error


def changes_made(database: Database) -> int:
    return int(database.vault.verified(CHANGES, database.setting(CHANGES)) or 0)


def set_changes_made(database: Database, count: int) -> None:
    database.set(CHANGES, database.vault.sign(CHANGES, str(count)))


def shot_marks(database: Database, person: int) -> dict[int, str]:
    """By shot, the random nonce of its encryption, which tells it from a later shot of the same number."""
    query = "SELECT number, hex(substr(coalesce(crop, sealed), 1, 12)) FROM shots WHERE person = ?"
    return dict(database.run(query, [person]))


def with_recorded_shots(store: Store, bundle: str, person: Person, entry: Entry) -> Person:
    """Erases those of their stored shots that the entry no longer lists. Gives them with the spectra that are left."""
    faces, number = store.faces, person.number
    gone = {shot for shot, mark in shot_marks(store.database, number).items() if mark not in entry.shots}
    # Shots that share one sum cannot be parted.
    if gone and any(each.pooled for each in faces.vectors(number, bundle).values()):
        faces.drop_face(number)
    elif gone:
        faces.drop_shots(number, bundle, gone)
    return person.model_copy(update={"spectra": spectra_among(shot.spectra for shot in faces.shots(number))})
