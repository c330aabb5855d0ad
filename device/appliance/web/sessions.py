"""Who is logged in, and who may still guess. Times are monotonic, and nothing outlives the process."""

import hmac
import secrets
import threading
from dataclasses import dataclass, field

IDLE_SECONDS = 30 * 60
LONGEST_SECONDS = 12 * 3600
GUESS_SECONDS = 5 * 60
MOST_GUESSES = 5  # From one address, in that time.
MOST_GUESSES_IN_ALL = 30


@dataclass
class Session:
    """One login to the console."""

    started: float
    used: float
    notices: list[str] = field(default_factory=list)  # For the next page.

    def alive(self, now: float) -> bool:
        return now - self.used < IDLE_SECONDS and now - self.started < LONGEST_SECONDS


class Sessions:
    """The console's logins, their form tokens, and the count of wrong passwords."""

    def __init__(self) -> None:
        self._key = secrets.token_bytes(32)
        self._lock = threading.Lock()
        self._sessions: dict[str, Session] = {}
        self._guesses: list[tuple[float, str]] = []

    def begin(self, now: float) -> str:
        cookie = new_cookie()
        with self._lock:
            self._sessions = {old: session for old, session in self._sessions.items() if session.alive(now)}
            self._sessions[cookie] = Session(now, now)
        return cookie

    def find(self, cookie: str, now: float) -> Session | None:
        session = self._sessions.get(cookie)
        return session if session and session.alive(now) else None

    def end(self, cookie: str) -> None:
        with self._lock:
            self._sessions.pop(cookie, None)

    def form_token(self, cookie: str) -> str:
        """Another site can make a browser send its cookie, but cannot work this out."""
        return hmac.new(self._key, cookie.encode(), "sha256").hexdigest()

    def may_guess(self, address: str, now: float) -> bool:
        """Counted before it is checked, so that guesses made side by side count too."""
        with self._lock:
            recent = self._guesses = [(at, by) for at, by in self._guesses if now - at < GUESS_SECONDS]
            allowed = len(recent) < MOST_GUESSES_IN_ALL and sum(by == address for _, by in recent) < MOST_GUESSES
            if allowed:
                recent.append((now, address))
            return allowed

    def forgive(self, address: str) -> None:
        with self._lock:
            self._guesses = [(at, by) for at, by in self._guesses if by != address]


def new_cookie() -> str:
    return secrets.token_urlsafe(32)
