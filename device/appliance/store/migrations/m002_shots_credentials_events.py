"""Schema 2: shared names, several cards, separate shots, and a log of typed events.

A row that cannot be read is carried over as damaged as it was, and keeps nobody else from being upgraded.
"""

import json
import uuid
from base64 import urlsafe_b64encode
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from sqlite3 import Connection
from typing import Any

from appliance.domain.errors import ApplianceError
from appliance.store.vault import Vault

NEW_TABLES = """
-- Names, staff IDs and cards, as keyed hashes. A name may lead to several people.
CREATE TABLE handles (
    digest BLOB NOT NULL, person INTEGER NOT NULL REFERENCES people, PRIMARY KEY (digest, person)
) WITHOUT ROWID;
CREATE INDEX handles_by_person ON handles (person);
INSERT INTO handles SELECT digest, person FROM lookups;
CREATE TABLE shots (
    person INTEGER NOT NULL REFERENCES people, number INTEGER NOT NULL, sealed BLOB NOT NULL, crop BLOB,
    UNIQUE (person, number)
);
-- The table `templates` stays, as the sum of these, so that a large gallery loads quickly.
CREATE TABLE shot_vectors (
    person INTEGER NOT NULL REFERENCES people, shot INTEGER NOT NULL, bundle TEXT NOT NULL, sealed BLOB NOT NULL,
    UNIQUE (person, bundle, shot)
);
ALTER TABLE log RENAME TO old_log;
CREATE TABLE log (
    sequence INTEGER PRIMARY KEY, id TEXT NOT NULL, time REAL NOT NULL, door TEXT NOT NULL, actor TEXT,
    event TEXT NOT NULL, attempt TEXT, granted INTEGER, reason TEXT,
    person INTEGER REFERENCES people, claimed INTEGER REFERENCES people, nearest INTEGER REFERENCES people,
    details TEXT NOT NULL, chain BLOB NOT NULL
);
INSERT INTO settings VALUES ('door', 'door');
"""
AFTERWARDS = """
DROP TABLE lookups;
DROP TABLE crops;
DROP TABLE old_log;
CREATE INDEX log_by_person ON log (person) WHERE person IS NOT NULL;
CREATE INDEX log_by_claimed ON log (claimed) WHERE claimed IS NOT NULL;
CREATE INDEX log_by_nearest ON log (nearest) WHERE nearest IS NOT NULL;
"""
DAMAGE = (ApplianceError, ValueError, TypeError, KeyError)
MEASURES = ("score", "scores", "live", "frames", "ms")
# Schema 1 stored each reason as a sentence.
CODES = {
    "face recognised": "face",
    "card or PIN, and the face matches": "credential_and_face",
    "card or PIN accepted": "credential",
    "no face seen": "no_face",
    "several faces, and none clearly in front": "several_faces",
    "the face is too far away": "too_far",
    "the face is turned away": "turned",
    "the face is too dark": "too_dark",
    "the face is too bright": "too_bright",
    "the face is blurred": "blurred",
    "too little seen: a grant takes three different frames that span 100 ms": "too_brief",
    "face not recognised": "not_recognised",
    "the face does not match the card or PIN": "wrong_face",
    "the face does not look live: a print or a screen is suspected": "not_live",
    "the thermal camera sees no warm face where the face is": "not_warm",
    "the infrared camera sees no face where the face is: a screen is suspected": "not_in_nir",
    "too few frames both matched and looked live": "unsteady",
    "this person has no face enrolled for this camera": "not_enrolled",
    "the bundle cannot describe a face in this spectrum": "no_expert",
    "this person must also give a card or PIN": "needs_credential",
    "nothing here can judge liveness, so a card or PIN is needed too": "no_liveness",
    "this bundle is too weak for face alone, so a card or PIN is needed too": "weak_bundle",
    "the bundle's calibration does not reach the risk set for this many people": "beyond_calibration",
    "too many failed tries: wait a while": "slowed",
    "card not known": "unknown_card",
    "wrong user number or PIN": "wrong_pin",
    "the PIN is blocked after too many wrong guesses: an administrator must set a new one": "pin_blocked",
    "this person has been removed": "removed",
    "the database cannot be written or read, so the door stays shut": "log_failed",
    "the door is in lockdown": "lockdown",
    "this person is suspended": "suspended",
    "this person's access has not begun": "not_yet_valid",
    "this person's access has ended": "expired",
    "none of this person's groups is in the config": "no_group",
    "outside this person's hours": "out_of_hours",
    "at this time a card or PIN is needed too": "needs_credential_now",
    "at this time a card or PIN alone is not enough": "needs_face_now",
    "the clock is not trusted, and this entry depends on the date or the time": "clock_untrusted",
    "grant": "grant",
    "unlock order": "unlock_order",
    "exit button": "exit_button",
    "free access": "free_access",
    "fire": "fire",
    "tamper": "tamper",
    "forced": "forced",
    "held open": "held_open",
    "remote unlock is off": "remote_unlock_off",
    "the command has no ticket": "no_ticket",
    "the command is retained": "retained_command",
    "the command's ticket is used or stale": "stale_ticket",
}
# For any other sentence, by the kind of event. The sentence is kept as the event's message.
OTHER_CODES = {"decision": "other", "fault": "other", "config": "bad_config", "erased": "face_unused"}


def apply(connection: Connection, vault: Vault) -> None:
    for statement in NEW_TABLES.split(";\n"):
        connection.execute(statement)
    for person, salt in connection.execute("SELECT number, salt FROM people").fetchall():
        spectra = []
        with suppress(*DAMAGE):
            spectra = _upgrade_record(connection, vault, person, salt)
        with suppress(TypeError):  # The salt itself is damaged.
            _split_face(connection, vault, person, salt, spectra)
    _upgrade_log(connection, vault)
    for statement in AFTERWARDS.split(";\n"):
        connection.execute(statement)


def _upgrade_record(connection: Connection, vault: Vault, person: int, salt: bytes) -> list[str]:
    """Gives the spectra of their face."""
    row = connection.execute("SELECT sealed FROM records WHERE person = ?", [person]).fetchone()
    if row is None:
        return []
    record = json.loads(vault.unseal(salt, "record", row[0]))
    card, pin_hash, wrong_pins = (record.pop(key) for key in ("card", "pin_hash", "wrong_pins"))
    record["revision"] = 1
    record["cards"] = [{"number": card}] if card else []
    record["pin"] = {"hash": pin_hash, "wrong_guesses": wrong_pins} if pin_hash else None
    sealed = vault.seal(salt, "record", json.dumps(record).encode())
    connection.execute("UPDATE records SET sealed = ? WHERE person = ?", [sealed, person])
    return list(record["spectra"])


def _split_face(connection: Connection, vault: Vault, person: int, salt: bytes, spectra: list[str]) -> None:
    """Each crop becomes a shot, with an equal share of the summed vectors. A sum without crops becomes one shot."""
    crops = [row[0] for row in connection.execute("SELECT sealed FROM crops WHERE person = ? ORDER BY rowid", [person])]
    sums = connection.execute("SELECT bundle, expert, sealed FROM templates WHERE person = ?", [person]).fetchall()
    if sums and not crops:
        crops = [None]
    shares: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for bundle, expert, sealed in sums:
        with suppress(*DAMAGE):
            shares[bundle][expert] = _share(vault.unseal(salt, "template", sealed), len(crops))
    for number, crop in enumerate(crops, 1):
        shot = {"number": number, "spectra": spectra}
        with suppress(*DAMAGE):
            shot["spectra"] = list(json.loads(vault.unseal(salt, "crop", crop))["pictures"])
        sealed = vault.seal(salt, "shot", json.dumps(shot).encode())
        connection.execute("INSERT INTO shots VALUES (?, ?, ?, ?)", [person, number, sealed, crop])
        for bundle, vectors in shares.items():
            sealed = vault.seal(salt, "vectors", json.dumps({"vectors": vectors, "pooled": True}).encode())
            connection.execute("INSERT INTO shot_vectors VALUES (?, ?, ?, ?)", [person, number, bundle, sealed])


def _share(packed: bytes, shots: int) -> str:
    import numpy as np

    return urlsafe_b64encode((np.frombuffer(packed, "<f4") / shots).astype("<f4").tobytes()).decode()


def _upgrade_log(connection: Connection, vault: Vault) -> None:
    """An entry joins the new chain only if it held in the old one, so the check finds the same faults afterwards."""
    start, end = (_mark(connection, vault, name) for name in ("log_start", "log_end"))
    new_chain_at_end = None

    def rows() -> Iterator[list[Any]]:
        nonlocal new_chain_at_end
        old_link = new_link = start[1] if start else b""
        columns = "sequence, time, event, person, claimed, details, CAST(chain AS BLOB)"
        for *old, chain in connection.execute(f"SELECT {columns} FROM old_log ORDER BY sequence"):
            new = _upgraded_entry(vault, *old)
            held = chain == vault.link(old_link, old)
            old_link, new_link = chain or b"", vault.link(new_link, new) if held else chain or b""
            if (old[0], chain) == end:
                new_chain_at_end = new_link
            yield [*new, new_link]

    connection.executemany(f"INSERT INTO log VALUES ({', '.join('?' * 14)})", rows())
    if end and new_chain_at_end:
        signed = vault.sign("log_end", f"{end[0]} {new_chain_at_end.hex()}")
        connection.execute("UPDATE settings SET value = ? WHERE name = 'log_end'", [signed])


def _mark(connection: Connection, vault: Vault, name: str) -> tuple[int, bytes] | None:
    row = connection.execute("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
    sequence, _, chain = (vault.verified(name, row and row[0]) or "").partition(" ")
    return (int(sequence), bytes.fromhex(chain)) if sequence else None


def _upgraded_entry(
    vault: Vault, sequence: int, time: float, event: str, person: int | None, claimed: int | None, details: str
) -> list[Any]:
    # Derived, so that a site and its backup give an entry the same id.
    identity = str(uuid.UUID(bytes=vault.digest("event", f"{sequence} {time}".encode())[:16], version=4))
    actor = granted = reason = None
    with suppress(*DAMAGE):
        facts = dict(json.loads(details))
        by, outcome, words = (facts.pop(key, None) for key in ("by", "granted", "reason"))
        new = {"state": facts.pop("state", None), "message": None if words in CODES else words}
        if event == "decision":
            new["measures"] = {key: facts.pop(key) for key in MEASURES if key in facts}
        new["facts"] = facts or None
        reason = words and CODES.get(words, OTHER_CODES.get(event, "part_failed"))
        actor, granted = by and str(by), None if outcome is None else int(outcome)
        details = json.dumps({key: value for key, value in new.items() if value is not None}, ensure_ascii=False)
    attempt = identity if event == "decision" else None
    return [sequence, identity, time, "door", actor, event, attempt, granted, reason, person, claimed, None, details]
