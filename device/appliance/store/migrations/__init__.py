"""The numbered steps that build a database. A new one is built by all of them, and an old one by those it lacks.

A step that has been released is never edited. It uses no type of ours, since those go on changing.
"""

from collections.abc import Callable
from sqlite3 import Connection

from appliance.store.migrations import (
    m001_first_schema,
    m002_shots_credentials_events,
    m003_operators,
    m004_log_index,
    m005_fleet,
)
from appliance.store.vault import Vault

# A step runs inside a transaction, which it must not end. The schema's version is the number of steps taken.
STEPS: tuple[Callable[[Connection, Vault], None], ...] = (
    m001_first_schema.apply,
    m002_shots_credentials_events.apply,
    m003_operators.apply,
    m004_log_index.apply,
    m005_fleet.apply,
)
