"""What every page uses."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from flask import Response, current_app, g, request

from appliance.app.accounts.console import ConsoleSetup
from appliance.app.accounts.login import ReadAccounts, RecallAccounts
from appliance.app.client import Client
from appliance.app.enrolment.sitting import CameraSittings
from appliance.domain.actor import Actor, Permission
from appliance.domain.errors import Unavailable
from appliance.domain.operator import Accounts
from appliance.web.sessions import Sessions

NEEDED = "permission"  # The attribute that `needs` gives a view.
MOST_STREAMS = 8  # Of live events. Each keeps one of the server's threads.
LEAST_SENT_BYTES = 2**14  # Of a download at a time, since sending a line costs as much as making it.
View = TypeVar("View", bound=Callable[..., object])


@dataclass
class Context:
    """What all requests to the console share."""

    setup: ConsoleSetup
    sessions: Sessions = field(default_factory=Sessions)
    enrolling: threading.Lock = field(default_factory=threading.Lock)
    streams: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(MOST_STREAMS))
    sittings: CameraSittings = field(default_factory=CameraSittings)


def context() -> Context:
    shared: Context = current_app.extensions["console"]
    return shared


def client() -> Client:
    """For this request. Its actor may only log in, until the guard has found out who is asking."""
    if "client" not in g:
        stranger = Actor(name=f"console at {request.remote_addr}", permissions=frozenset({Permission.LOG_IN}))
        g.client = Client(context().setup.site, stranger)
    shared: Client = g.client
    return shared


def accounts() -> Accounts:
    """While the database or its key cannot be read the daemon still knows them, so a lockdown is still possible."""
    try:
        return client().send(ReadAccounts())
    except Unavailable:
        return client().send(RecallAccounts())


def needs(permission: Permission) -> Callable[[View], View]:
    """Says who may use a page. The guard checks it before any upload is read, and each request then checks its own."""

    def mark(view: View) -> View:
        setattr(view, NEEDED, permission)
        return view

    return mark


def may(permission: str) -> bool:
    return Permission(permission) in client().actor.permissions


def close_client(_: BaseException | None) -> None:
    if opened := g.pop("client", None):
        opened.close()


def scripted() -> bool:
    """Whether the page's own script is asking, and will show the answer in place."""
    return "X-Console" in request.headers


def go_to(url: str, *notices: str) -> Response:
    if notices:
        g.session.notices += notices
    return Response(status=204 if scripted() else 303, headers={"Location": url})


def download(name: str, kind: str, pieces: Iterator[bytes]) -> Response:
    """The first piece is made at once, so that a refusal is a page and not a broken file."""

    def rest(first: bytes) -> Iterator[bytes]:
        yield first
        gathered = bytearray()
        for piece in pieces:
            gathered += piece
            if len(gathered) >= LEAST_SENT_BYTES:
                yield bytes(gathered)
                gathered.clear()
        yield bytes(gathered)

    response = Response(rest(next(pieces)), mimetype=kind)
    response.headers["Content-Disposition"] = f'attachment; filename="{name}"'
    response.call_on_close(g.pop("client").close)  # The rest is read after the request has ended.
    return response
