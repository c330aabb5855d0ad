"""What every page uses."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

from flask import Response, current_app, g, request

from appliance.app.control import Reply, Request, daemon_of
from appliance.app.site import Site
from appliance.daemon.console_host import ConsoleSetup
from appliance.web.sessions import Sessions


@dataclass
class Context:
    setup: ConsoleSetup
    sessions: Sessions = field(default_factory=Sessions)
    enrolling: threading.Lock = field(default_factory=threading.Lock)
    guidance: str | None = None  # For whoever is being enrolled at the camera.


def context() -> Context:
    shared: Context = current_app.extensions["console"]
    return shared


def site() -> Site:
    return context().setup.site


def perform(order: Request[Reply]) -> Reply:
    with daemon_of(site()) as daemon:
        return daemon.perform(order)


def asker() -> str:
    return f"console at {request.remote_addr}"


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

    return Response(
        rest(next(pieces)), mimetype=kind, headers={"Content-Disposition": f'attachment; filename="{name}"'}
    )
