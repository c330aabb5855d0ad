"""Storing people under the user numbers that a head has given them."""

import os

from appliance.app.transaction import Transaction
from appliance.store.database import Database
from appliance.store.people import TOMBSTONE, nobody


def spend_numbers(database: Database, through: int) -> None:
    """Give every free number up to this one to nobody.

    The rows are as long as a person's, so taking one later moves no other, and leaves no stray copy of a salt.
    """
    first = database.value("SELECT ifnull(max(number), 0) + 1 FROM people")
    database.insert("people", [(number, nobody(number), TOMBSTONE) for number in range(first, through + 1)])


def claim_number(database: Database, number: int, identity: str, with_key: bool = False) -> None:
    """Whoever had the number must have been removed. Without a key, the row only tells whom log entries are about."""
    spend_numbers(database, number)
    for (other,) in database.run("SELECT number FROM people WHERE id = ? AND number != ?", [identity, number]):
        database.run("UPDATE people SET id = ? WHERE number = ?", [nobody(other), other])
    salt = os.urandom(len(TOMBSTONE)) if with_key else TOMBSTONE
    database.run("INSERT OR IGNORE INTO people VALUES (?, ?, ?)", [number, identity, salt])
    database.run("UPDATE people SET id = ?, salt = ? WHERE number = ?", [identity, salt, number])


def withdraw(transaction: Transaction, number: int) -> None:
    """Erase someone at a door. It is no removal, so it is not logged, and the head may send them again."""
    transaction.store.people.remove(number)
    transaction.touched.add(number)
    transaction.roll_changed = transaction.erased = True


def id_of(database: Database, number: int) -> str | None:
    """Even of someone who has been removed."""
    identity: str | None = database.value("SELECT id FROM people WHERE number = ?", [number])
    return identity
