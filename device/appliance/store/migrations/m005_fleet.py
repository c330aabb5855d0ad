"""Schema 5: what a joined door holds, and the index by which a head takes each of its doors' events only once."""

from sqlite3 import Connection

from appliance.store.vault import Vault

STATEMENTS = (
    # A row that is lost costs nothing, since the head then sends the record again.
    "CREATE TABLE holdings"
    " (number INTEGER PRIMARY KEY, tag TEXT NOT NULL, revision INTEGER NOT NULL, memo BLOB NOT NULL)",
    # A single door's entries all bear this name, so there the index stays empty.
    "CREATE INDEX log_by_id ON log (id) WHERE door != 'door'",
)


def apply(connection: Connection, vault: Vault) -> None:
    for statement in STATEMENTS:
        connection.execute(statement)
