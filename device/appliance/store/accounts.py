"""Operators and tokens. They are one setting, so that the access record has them and no restore undoes a change."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

from appliance.domain.errors import StoreFailed
from appliance.domain.operator import Accounts, Operator, Token
from appliance.store.database import Database

ACCOUNTS = "accounts"  # The setting, and the salt of its key.
Account = TypeVar("Account", Operator, Token)


class AccountRepository:
    """Keeps each account as an encrypted line of its own, so that damage to one shuts out no other."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self) -> Accounts:
        stored = self._database.value("SELECT CAST(value AS BLOB) FROM settings WHERE name = ?", [ACCOUNTS]) or b""
        lines = stored.decode(errors="replace").split("\n")
        return Accounts(operators=tuple(self._opened(Operator, lines)), tokens=tuple(self._opened(Token, lines)))

    def save(self, accounts: Accounts) -> None:
        self._database.set(
            ACCOUNTS, "\n".join([*map(self._line, accounts.operators), *map(self._line, accounts.tokens)])
        )

    def _line(self, account: Operator | Token) -> str:
        label, content = type(account).__name__.lower(), account.model_dump_json().encode()
        return f"{label} {self._database.vault.seal(ACCOUNTS.encode(), label, content).hex()}"

    def _opened(self, kind: type[Account], lines: list[str]) -> Iterator[Account]:
        for label, _, sealed in (line.partition(" ") for line in lines):
            if label == kind.__name__.lower():
                with suppress(StoreFailed, ValueError):
                    content = self._database.vault.unseal(ACCOUNTS.encode(), label, bytes.fromhex(sealed))
                    yield kind.model_validate_json(content)
