"""Passwords and one-time codes, and what the console asks before it knows who is there."""

import base64
import hmac
import os
import unicodedata

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from appliance.app.request import DoorOrder, Query
from appliance.app.running_door import RunningDoor
from appliance.app.state import SiteState
from appliance.domain.actor import Actor, Permission
from appliance.domain.credential import hash_secret, secret_matches
from appliance.domain.errors import ApplianceError
from appliance.domain.event import Event, EventKind
from appliance.domain.operator import Accounts

PASSWORD_LENGTH = (10, 1000)
CODE_DIGITS, CODE_SECONDS = 6, 30  # With SHA-1, all that every authenticator app can do.
SECRET_BYTES = 20


class ReadAccounts(Query[Accounts]):
    """The operators and tokens with their hashes, for an interface to tell who is asking. It never shows these."""

    action = "accounts.read"
    permission = Permission.LOG_IN

    def run(self, state: SiteState) -> Accounts:
        return state.store.accounts.read()


class RecallAccounts(DoorOrder[Accounts]):
    """The same as the daemon last read them, for when the site's files are broken."""

    action = "accounts.recall"
    permission = Permission.LOG_IN

    def run(self, door: RunningDoor, actor: Actor) -> Accounts:
        return door.accounts()


class NoteLogin(DoorOrder[None]):
    """Log a login to the console, or a failed one."""

    action = "console.note_login"
    permission = Permission.LOG_IN

    state: str
    address: str

    def run(self, door: RunningDoor, actor: Actor) -> None:
        door.record(Event(kind=EventKind.LOGIN, state=self.state, actor=actor.name, facts={"from": self.address}))


def hash_password(typed: str) -> str:
    if not PASSWORD_LENGTH[0] <= len(typed.strip()) <= PASSWORD_LENGTH[1] or not typed.isprintable():
        raise ApplianceError(f"a password has {PASSWORD_LENGTH[0]} to {PASSWORD_LENGTH[1]} printable characters")
    return hash_secret(_as_typed_anywhere(typed))


def password_matches(typed: str, stored: str | None) -> bool:
    return secret_matches(_as_typed_anywhere(typed), stored)


def new_totp_secret() -> str:
    return base64.b32encode(os.urandom(SECRET_BYTES)).decode()


def totp_link(secret: str, operator: str, door: str) -> str:
    """What an authenticator app reads from a QR code."""
    return _totp(secret).get_provisioning_uri(operator, door)


def step_of_code(typed: str, secret: str, now: float) -> int | None:
    """The half minute for which this code is right. The one before now and the one after count, for slow clocks."""
    code, step = "".join(typed.split()).encode(errors="replace"), int(now // CODE_SECONDS)
    steps = range(max(0, step - 1), step + 2)
    return next(
        (each for each in steps if hmac.compare_digest(code, _totp(secret).generate(each * CODE_SECONDS))), None
    )


def _totp(secret: str) -> TOTP:
    return TOTP(base64.b32decode(secret), CODE_DIGITS, SHA1(), CODE_SECONDS)


def _as_typed_anywhere(password: str) -> str:
    return unicodedata.normalize("NFKC", password.strip())
