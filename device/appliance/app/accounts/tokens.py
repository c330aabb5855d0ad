"""Making and revoking tokens for the API."""

import secrets
import time
from datetime import UTC, datetime
from typing import Self

from pydantic import Field

from appliance.app.accounts.operators import require_room
from appliance.app.request import LocalCommand, Query
from appliance.app.state import SiteState
from appliance.app.transaction import Transaction
from appliance.domain.actor import Permission
from appliance.domain.checked import Checked
from appliance.domain.errors import Conflict, NotFound
from appliance.domain.event import Event, EventKind
from appliance.domain.kinds import Role
from appliance.domain.operator import Accounts, Token, clean_login, token_digest

PREFIX = "door_"  # So that a leaked token is easy to search for, and never starts like an option.


class TokenSummary(Checked):
    """A token, without its secret."""

    name: str
    role: Role
    made: datetime
    made_by: str

    @classmethod
    def of(cls, token: Token) -> Self:
        made = datetime.fromtimestamp(int(token.made), UTC)
        return cls(name=token.name, role=token.role, made=made, made_by=token.made_by)


class NewToken(TokenSummary):
    """A token with its secret, which cannot be shown again."""

    token: str = Field(repr=False)


class ListTokens(Query[list[TokenSummary]]):
    """The tokens that work."""

    action = "tokens.list"
    permission = Permission.MANAGE_OPERATORS

    def run(self, state: SiteState) -> list[TokenSummary]:
        return [TokenSummary.of(each) for each in state.store.accounts.read().tokens]


class AddToken(LocalCommand[NewToken]):
    """Make a token with a role. The first one switches the API on."""

    action = "tokens.add"
    permission = Permission.MANAGE_OPERATORS

    name: str
    role: Role

    def run(self, transaction: Transaction) -> NewToken:
        accounts, name = transaction.store.accounts.read(), clean_login(self.name)
        if known := accounts.token(name):
            raise Conflict(f"there is already a token {known.name!r}; revoke it first, or choose another name")
        require_room(accounts)
        secret = PREFIX + secrets.token_urlsafe(32)
        token = Token(
            name=name, role=self.role, digest=token_digest(secret), made=time.time(), made_by=transaction.actor
        )
        transaction.store.accounts.save(Accounts(operators=accounts.operators, tokens=(*accounts.tokens, token)))
        transaction.log(Event(kind=EventKind.TOKEN, state="added", facts={"name": name, "role": self.role.value}))
        return NewToken(**dict(TokenSummary.of(token)), token=secret)


class RevokeToken(LocalCommand[None]):
    """End a token at once, and any stream of events that it has open."""

    action = "tokens.revoke"
    permission = Permission.MANAGE_OPERATORS

    name: str

    def run(self, transaction: Transaction) -> None:
        accounts = transaction.store.accounts.read()
        token = accounts.token(self.name)
        if token is None:
            raise NotFound(f"there is no token {self.name[:64]!r}")
        others = tuple(each for each in accounts.tokens if each != token)
        transaction.store.accounts.save(Accounts(operators=accounts.operators, tokens=others))
        transaction.log(Event(kind=EventKind.TOKEN, state="revoked", facts={"name": token.name}))
