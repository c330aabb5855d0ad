"""The people who log in to the console, and the tokens with which programs call the API."""

import hashlib
import re
import unicodedata
from typing import Annotated, TypeAlias

from pydantic import Field

from appliance.domain.actor import RIGHTS, Actor
from appliance.domain.checked import Checked
from appliance.domain.credential import SecretHash
from appliance.domain.errors import ApplianceError, NotFound
from appliance.domain.kinds import Role

FIRST_OWNER = "owner"  # The name that `console password` gives.
MOST_ACCOUNTS = 500  # Operators and tokens together.
TotpSecret: TypeAlias = Annotated[str, Field(pattern="^[A-Z2-7]{32}$")]


class Operator(Checked):
    """Someone who may log in to the console, once they have a password."""

    name: str
    role: Role
    password_hash: SecretHash | None = Field(default=None, repr=False)
    totp_secret: TotpSecret | None = Field(default=None, repr=False)

    @property
    def actor(self) -> Actor:
        return Actor(name=f"operator {self.name}", permissions=RIGHTS[self.role], operator=self.name)


class Token(Checked):
    """A program's key to the API. Only its digest is kept."""

    name: str
    role: Role
    digest: str = Field(repr=False)
    made: float
    made_by: str

    @property
    def actor(self) -> Actor:
        return Actor(name=f"token {self.name}", permissions=RIGHTS[self.role])


class Accounts(Checked):
    """All the operators and tokens of a site, each in the order in which they were added."""

    operators: tuple[Operator, ...] = ()
    tokens: tuple[Token, ...] = ()

    @property
    def working(self) -> tuple[str, ...]:
        """Those that can be used, in words. With none, the console's port is closed."""
        usable: tuple[Operator | Token, ...] = (*(each for each in self.operators if each.password_hash), *self.tokens)
        return tuple(f"{each.actor.name} ({each.role})" for each in usable)

    def switched_off(self) -> "Accounts":
        """Without any password or token. Operators keep their names and roles."""
        return Accounts(operators=tuple(each.model_copy(update={"password_hash": None}) for each in self.operators))

    @property
    def first_owner(self) -> Operator | None:
        return next((each for each in self.operators if each.role == Role.owner), None)

    def operator(self, name: str) -> Operator | None:
        return next((each for each in self.operators if login_key(each.name) == login_key(name)), None)

    def known_operator(self, name: str) -> Operator:
        if operator := self.operator(name):
            return operator
        raise NotFound(f"there is no operator {name[:64]!r}")

    def token(self, name: str) -> Token | None:
        return next((each for each in self.tokens if login_key(each.name) == login_key(name)), None)

    def holder_of(self, secret: str) -> Token | None:
        digest = token_digest(secret)
        return next((each for each in self.tokens if each.digest == digest), None)

    def with_operator(self, operator: Operator) -> "Accounts":
        """In the place of the one with this name, or else at the end."""
        by_name = {each.name: each for each in (*self.operators, operator)}
        return Accounts(operators=tuple(by_name.values()), tokens=self.tokens)


def clean_login(typed: str) -> str:
    """The name of an operator or a token. It stands in addresses and in the log, so it is kept plain."""
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    marks_apart = "".join(letter for letter in name if not unicodedata.category(letter).startswith("M"))
    if len(name) > 64 or not re.fullmatch(r"\w[\w .'@+-]*", marks_apart):
        raise ApplianceError(f"a name for logging in has 1 to 64 letters, digits and . ' @ + - _, not {name[:70]!r}")
    return name


def login_key(name: str) -> str:
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def token_digest(secret: str) -> str:
    """A token is too long to guess, so a fast hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
