"""Who is logged in, and who may still guess. Times are monotonic, and nothing outlives the process."""

import hashlib
import secrets
import threading
from collections.abc import Hashable
from dataclasses import dataclass, field

from appliance.app.accounts.tokens import NewToken
from appliance.app.fleet.running_head import Confirmation
from appliance.domain.operator import Accounts, Operator

IDLE_SECONDS = 30 * 60
LONGEST_SECONDS = 12 * 3600
GUESS_SECONDS = 5 * 60
MOST_GUESSES = 5  # From one address at one password, in that time.
MOST_GUESSES_IN_ALL = 30
MOST_UNDONE = 1000


@dataclass
class Session:
    """One login to the console."""

    operator: Operator  # As they were when they logged in.
    started: float
    used: float
    notices: list[str] = field(default_factory=list)  # For the next page.
    confirmation: Confirmation | None = None  # Of a change by the other doors, for the next page.
    new_token: NewToken | None = None  # For the next page, and no other.
    offered_secret: str | None = None  # For one-time codes, until a right code confirms it.
    undone: bool = False  # The next page must say that what they pressed before logging in did not happen.

    def alive(self, now: float) -> bool:
        return now - self.used < IDLE_SECONDS and now - self.started < LONGEST_SECONDS

    def holder(self, accounts: Accounts) -> Operator | None:
        """With the role that they have now. None once they are removed, or their password or secret has changed."""
        was, now = self.operator, accounts.operator(self.operator.name)
        return now if now and (now.password_hash, now.totp_secret) == (was.password_hash, was.totp_secret) else None


class Sessions:
    """The console's logins, and the count of wrong passwords.

    A cookie is a browser's part and a login's part. Only the second changes at a login, so older tabs keep working.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sessions: dict[str, Session] = {}
        self._guesses: list[tuple[float, Hashable]] = []
        self._undone: dict[str, str] = {}  # By browser, the page whose form came after its login had ended.
        self._last_steps: dict[str, int] = {}  # By TOTP secret.

    def begin(self, cookie: str, operator: Operator, now: float) -> tuple[str, Session]:
        """Gives the browser's new cookie. Its earlier login ends."""
        self.end(cookie)
        cookie, session = f"{_browser(cookie)}.{new_cookie()}", Session(operator, now, now)
        with self._lock:
            self._sessions = {old: each for old, each in self._sessions.items() if each.alive(now)} | {cookie: session}
        return cookie, session

    def find(self, cookie: str, now: float) -> Session | None:
        session = self._sessions.get(cookie)
        return session if session and session.alive(now) else None

    def end(self, cookie: str) -> None:
        with self._lock:
            self._sessions.pop(cookie, None)

    def note_undone(self, cookie: str, page: str) -> None:
        with self._lock:
            self._undone = dict([*self._undone.items(), (_browser(cookie), page)][-MOST_UNDONE:])

    def undone(self, cookie: str, forget: bool = False) -> str | None:
        with self._lock:
            return self._undone.pop(_browser(cookie), None) if forget else self._undone.get(_browser(cookie))

    def may_guess(self, guesser: Hashable, now: float) -> bool:
        """Counted before it is checked, so that guesses made side by side count too."""
        with self._lock:
            recent = self._guesses = [(at, by) for at, by in self._guesses if now - at < GUESS_SECONDS]
            allowed = len(recent) < MOST_GUESSES_IN_ALL and sum(by == guesser for _, by in recent) < MOST_GUESSES
            if allowed:
                recent.append((now, guesser))
            return allowed

    def forgive(self, guesser: Hashable) -> None:
        with self._lock:
            self._guesses = [(at, by) for at, by in self._guesses if by != guesser]

    def spend_code(self, secret: str, step: int | None) -> bool:
        """Whether this one-time code is right, and later than the last that was used."""
        with self._lock:
            if step is None or step <= self._last_steps.get(secret, -1):
                return False
            self._last_steps[secret] = step
            return True


def new_cookie() -> str:
    return secrets.token_urlsafe(32)


def form_token(cookie: str) -> str:
    """Another site can make a browser send its cookie, but cannot read it. This outlives logins and restarts."""
    return hashlib.sha256(_browser(cookie).encode(errors="replace")).hexdigest()


def _browser(cookie: str) -> str:
    return cookie.partition(".")[0][:64]
