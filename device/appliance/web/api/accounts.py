"""Operators and tokens."""

from typing import Annotated

from pydantic import Field

from appliance.app.accounts.login import hash_password
from appliance.app.accounts.operators import (
    AddOperator,
    ChangeOperator,
    ListOperators,
    LoginChange,
    OperatorSummary,
    RemoveOperator,
)
from appliance.app.accounts.tokens import AddToken, ListTokens, NewToken, RevokeToken, TokenSummary
from appliance.domain.actor import Permission
from appliance.domain.checked import Checked
from appliance.domain.kinds import Role
from appliance.web.api.routing import Body, operation
from appliance.web.context import client

RoleName = Annotated[Role, Field(strict=False)]


class AccountPath(Checked):
    """Names an operator or a token."""

    name: str


class Operators(Checked):
    """All the operators."""

    items: list[OperatorSummary]


class Tokens(Checked):
    """All the tokens that work."""

    items: list[TokenSummary]


class TokenRequest(Body):
    """A token to make."""

    name: str
    role: RoleName


class OperatorRequest(TokenRequest):
    """An operator to add. Without a password they cannot log in."""

    password: str | None = None


class OperatorChange(Body):
    """Whatever is left out stays as it is."""

    role: RoleName | None = None
    password: str | None = None
    drop_totp: bool = Field(default=False, description="Switch their one-time codes off.")


@operation("GET", "/operators", Permission.MANAGE_OPERATORS)
def list_operators() -> Operators:
    """Everyone who has a login for the console."""
    return Operators(items=client().send(ListOperators()))


@operation("POST", "/operators", Permission.MANAGE_OPERATORS, status=201)
def add_operator(body: OperatorRequest) -> OperatorSummary:
    """Give someone a login."""
    return client().send(AddOperator(name=body.name, role=body.role, password_hash=_hashed(body.password)))


@operation("PATCH", "/operators/<name>", Permission.MANAGE_OPERATORS)
def change_operator(path: AccountPath, body: OperatorChange) -> OperatorSummary:
    """Change an operator's role or login."""
    login = LoginChange(password_hash=_hashed(body.password), drop_totp=body.drop_totp)
    return client().send(ChangeOperator(name=path.name, role=body.role, login=login))


@operation("DELETE", "/operators/<name>", Permission.MANAGE_OPERATORS)
def remove_operator(path: AccountPath) -> None:
    """Take a login away, and end its sessions. Tokens that they made still work."""
    client().send(RemoveOperator(name=path.name))


@operation("GET", "/tokens", Permission.MANAGE_OPERATORS)
def list_tokens() -> Tokens:
    """The tokens, without their secrets."""
    return Tokens(items=client().send(ListTokens()))


@operation("POST", "/tokens", Permission.MANAGE_OPERATORS, status=201)
def add_token(body: TokenRequest) -> NewToken:
    """Make a token. Its secret is given only this once."""
    return client().send(AddToken(name=body.name, role=body.role))


@operation("DELETE", "/tokens/<name>", Permission.MANAGE_OPERATORS)
def revoke_token(path: AccountPath) -> None:
    """Revoke a token at once."""
    client().send(RevokeToken(name=path.name))


def _hashed(password: str | None) -> str | None:
    return None if password is None else hash_password(password)
