"""Storing people under the user numbers that a head has given them."""

import os

from appliance.store.database import Database
from appliance.store.people import NOBODY, TOMBSTONE

ID_LENGTH = 36


def spend_numbers(database: Database, through: int) -> None:
    """Give every free number up to this one to nobody.

    The rows are as long as a person's, so taking one later moves no other, and leaves no stray copy of a salt.
    """
    database.run(
        "WITH RECURSIVE free (number) AS (SELECT ifnull(max(number), 0) + 1 FROM people"
        " UNION ALL SELECT number + 1 FROM free WHERE number < ?1)"
        " INSERT INTO people SELECT number, printf(?2, number), ?3 FROM free WHERE number <= ?1",
        [through, f"{NOBODY}%0{ID_LENGTH - len(NOBODY)}d", TOMBSTONE],
    )


def claim_number(database: Database, number: int, identity: str, with_key: bool = False) -> None:
    """Whoever had the number must have been removed. Without a key, the row only tells whom log entries are about."""
    spend_numbers(database, number)
    elsewhere = "UPDATE people SET id = ? || hex(randomblob(15)) WHERE id = ? AND number != ?"
    database.run(elsewhere, [NOBODY, identity, number])
    salt = os.urandom(len(TOMBSTONE)) if with_key else TOMBSTONE
    database.run("INSERT OR IGNORE INTO people VALUES (?, ?, ?)", [number, identity, salt])
    database.run("UPDATE people SET id = ?, salt = ? WHERE number = ?", [identity, salt, number])


def id_of(database: Database, number: int) -> str | None:
    """Even of someone who has been removed."""
    identity: str | None = database.value("SELECT id FROM people WHERE number = ?", [number])
    return identity
