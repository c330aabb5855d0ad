"""What every page uses."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

from flask import Response, current_app, g, request

from appliance.app.client import Client
from appliance.app.console_access import ConsoleSetup
from appliance.domain.actor import Actor, Permission
from appliance.web.sessions import Sessions


@dataclass
class Context:
    """What all requests to the console share."""

    setup: ConsoleSetup
    sessions: Sessions = field(default_factory=Sessions)
    enrolling: threading.Lock = field(default_factory=threading.Lock)
    guidance: str | None = None  # For whoever is being enrolled at the camera.


def context() -> Context:
    shared: Context = current_app.extensions["console"]
    return shared


def client() -> Client:
    """For this request. There is one password, so whoever has logged in has every permission."""
    if "client" not in g:
        permissions = frozenset(Permission if g.session else {Permission.NOTE_LOGIN})
        g.client = Client(
            context().setup.site, Actor(name=f"console at {request.remote_addr}", permissions=permissions)
        )
    shared: Client = g.client
    return shared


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
        yield from pieces

    response = Response(rest(next(pieces)), mimetype=kind)
    response.headers["Content-Disposition"] = f'attachment; filename="{name}"'
    response.call_on_close(g.pop("client").close)  # The rest is read after the request has ended.
    return response
