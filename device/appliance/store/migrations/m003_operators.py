"""Schema 3: named operators. The console's one password becomes that of the first owner."""

import json
from sqlite3 import Connection

from appliance.store.vault import Vault


def apply(connection: Connection, vault: Vault) -> None:
    row = connection.execute("SELECT value FROM settings WHERE name = 'console_password'").fetchone()
    connection.execute("DELETE FROM settings WHERE name = 'console_password'")
    if row and row[0]:
        owner = json.dumps({"name": "owner", "role": "owner", "password_hash": str(row[0])})
        sealed = vault.seal(b"accounts", "operator", owner.encode())
        connection.execute("INSERT OR REPLACE INTO settings VALUES ('accounts', ?)", [f"operator {sealed.hex()}"])
