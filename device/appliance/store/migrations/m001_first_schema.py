"""Schema 1: people, one summed template each, crops, and the log."""

from sqlite3 import Connection

from appliance.store.vault import Vault

SCHEMA = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
-- Rows are only appended, and keep their size, so SQLite never leaves a stray copy of a salt.
-- A salt of zeros is the tombstone of a removed person.
CREATE TABLE people (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, salt BLOB NOT NULL);
CREATE TABLE records (person INTEGER PRIMARY KEY REFERENCES people, sealed BLOB NOT NULL);
CREATE TABLE lookups (digest BLOB PRIMARY KEY, person INTEGER NOT NULL REFERENCES people) WITHOUT ROWID;
CREATE INDEX lookups_by_person ON lookups (person);
CREATE TABLE templates (
    person INTEGER NOT NULL REFERENCES people, bundle TEXT NOT NULL, expert TEXT NOT NULL, sealed BLOB NOT NULL,
    UNIQUE (person, bundle, expert)
);
CREATE TABLE crops (person INTEGER NOT NULL REFERENCES people, sealed BLOB NOT NULL);
CREATE INDEX crops_by_person ON crops (person);
CREATE TABLE log (
    sequence INTEGER PRIMARY KEY, time REAL NOT NULL, event TEXT NOT NULL,
    person INTEGER REFERENCES people, claimed INTEGER REFERENCES people, details TEXT NOT NULL, chain BLOB NOT NULL
);
-- Retention goes by the seconds that the daemon has run, which no wrong clock can add to.
-- By each reading of them, the log had reached this sequence.
CREATE TABLE milestones (sequence INTEGER PRIMARY KEY, running REAL NOT NULL);
CREATE TABLE last_uses (person INTEGER PRIMARY KEY REFERENCES people, running REAL NOT NULL);
"""


def apply(connection: Connection, vault: Vault) -> None:
    for statement in SCHEMA.split(";\n"):
        connection.execute(statement)
    settings = {"key_check": vault.key_check} | {name: vault.sign(name, "0 00") for name in ("log_start", "log_end")}
    connection.executemany("INSERT INTO settings VALUES (?, ?)", settings.items())
