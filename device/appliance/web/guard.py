"""Logging in, and the checks that every request passes before it reaches a page."""

import hmac
import time
from contextlib import suppress

from flask import Blueprint, Response, abort, g, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from appliance.app.console_access import NoteLogin, own_names, password_matches
from appliance.config.console import is_address
from appliance.domain.errors import ApplianceError
from appliance.web.context import client, context, go_to, scripted
from appliance.web.cures import CURES, STATUS
from appliance.web.sessions import GUESS_SECONDS, new_cookie

MAX_UPLOAD_BYTES = 100 * 2**20
MAX_LOGIN_BYTES = 16 * 2**10
MOST_FORM_PARTS = 2000
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

pages = Blueprint("guard", __name__)


@pages.before_app_request
def check() -> Response | None:
    sessions, now = context().sessions, time.monotonic()
    g.cookie = request.cookies.get(_cookie_name()) or new_cookie()
    g.session, g.token = sessions.find(g.cookie, now), sessions.form_token(g.cookie)
    if "Transfer-Encoding" in request.headers:  # The server holds a whole chunk in memory, and no browser sends any.
        abort(411)
    _check_host()
    at_login = request.endpoint == "guard.login"
    if not (g.session or at_login or request.path == url_for("static", filename="console.css")):
        return go_to(url_for("guard.login"))
    reading = request.method in ("GET", "HEAD")
    if not reading:
        request.max_content_length = MAX_LOGIN_BYTES if at_login else MAX_UPLOAD_BYTES
        _check_form()
    # A page left open keeps asking for news, which must not keep its session alive.
    if g.session and not (reading and scripted()):
        g.session.used = now
    return None


@pages.after_app_request
def finish(response: Response) -> Response:
    response.headers.update(HEADERS)
    if request.endpoint == "guard.login" and g.cookie != request.cookies.get(_cookie_name()):
        response.set_cookie(_cookie_name(), g.cookie, secure=request.is_secure, httponly=True, samesite="Lax")
    # The server would read the rest of a refused upload into memory, all at once. After a 413 it hangs up.
    with suppress(OSError):
        while response.status_code not in (411, 413) and request.input_stream.read(2**16):
            pass
    return response


@pages.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    sessions, address = context().sessions, request.remote_addr or ""
    if request.method != "POST":
        return go_to(url_for("door.overview")) if g.session else render_template("login.html")
    if not sessions.may_guess(address, time.monotonic()):
        return render_template("login.html", error=f"Too many tries. Wait {GUESS_SECONDS // 60} minutes."), 429
    accepted = password_matches(request.form.get("password", ""), context().setup.password_hash)
    client().send(NoteLogin(accepted=accepted))
    if not accepted:
        return render_template("login.html", error="Wrong password."), 403
    sessions.forgive(address)
    g.cookie = sessions.begin(time.monotonic())
    return go_to(url_for("door.overview"))


@pages.post("/logout")
def logout() -> Response:
    context().sessions.end(g.cookie)
    return go_to(url_for("guard.login"))


@pages.app_errorhandler(ApplianceError)
@pages.app_errorhandler(OSError)
@pages.app_errorhandler(HTTPException)
def refuse(error: Exception) -> ResponseReturnValue:
    cause, status = str(error), 400
    if isinstance(error, ApplianceError):
        cause, status = f"{error}; {CURES[error.cure]}" if error.cure else cause, STATUS[error.kind]
    if isinstance(error, HTTPException):
        cause, status = error.description or error.name, error.code or 500
    if status == 413:
        cause = f"That is too much at once. An upload holds up to {MAX_UPLOAD_BYTES >> 20} MB."
    return render_template("refusal.html" if scripted() else "error.html", error=cause), status


@pages.app_context_processor
def limits() -> dict[str, int]:
    return {"max_upload": MAX_UPLOAD_BYTES}


def _cookie_name() -> str:
    """Browsers share cookies among a host's ports, as when two doors are reached through tunnels."""
    port = request.host.rpartition(":")[2]
    return f"{'__Host-' * request.is_secure}door-{port if port.isdecimal() else ''}"


def _check_host() -> None:
    """Another site can point its own name at this address, but it cannot pose as a number or as one of our names."""
    host = request.host.lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if not is_address(name) and name.removesuffix(".") not in own_names(context().setup.config):
        abort(400, "The console does not answer to this name. Add it to `names` under [console].")


def _check_form() -> None:
    own = request.origin in (None, request.host_url.removesuffix("/"))
    if not (own and hmac.compare_digest(request.form.get("token", "").encode(), g.token.encode())):
        abort(403, "This form is out of date, or came from another site. Load the page again.")
