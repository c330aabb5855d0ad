"""The checks that every request passes before it reaches a page."""

import hmac
import time
from urllib.parse import urlsplit

from flask import Blueprint, Response, abort, current_app, g, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from appliance.domain.actor import Permission
from appliance.domain.errors import ApplianceError, Forbidden
from appliance.web.context import NEEDED, accounts, client, context, go_to, may, scripted
from appliance.web.cures import STATUS, with_cure
from appliance.web.sessions import form_token, new_cookie
from appliance.web.transport import check_transport, finish_response

MAX_UPLOAD_BYTES = 300 * 2**20  # Thirty photos from a good phone.
MAX_LOGIN_BYTES = 16 * 2**10
MOST_FORM_PARTS = 2000

pages = Blueprint("guard", __name__)


@pages.before_app_request
def check() -> Response | None:
    g.cookie = request.cookies.get(_cookie_name()) or new_cookie()
    g.session, g.token = None, form_token(g.cookie)
    check_transport()
    if request.path == url_for("static", filename="console.css"):
        return None
    _find_operator()
    view = current_app.view_functions.get(request.endpoint or "")
    # A page that does not say what it needs is for the owner alone.
    needed = getattr(view, NEEDED, Permission.MANAGE_SITE) if request.blueprint else Permission.VIEW
    if not (g.session or may(needed)):
        return _to_login()
    if not may(needed):
        raise Forbidden("your role does not allow this; an owner of the site can change your role")
    if not _reading():
        request.max_content_length = MAX_LOGIN_BYTES if needed == Permission.LOG_IN else MAX_UPLOAD_BYTES
        _check_form()
    # A page left open keeps asking for news, which must not keep its session alive.
    if g.session and not (_reading() and scripted()):
        g.session.used = time.monotonic()
    return None


@pages.after_app_request
def finish(response: Response) -> Response:
    if request.endpoint == "login.login" and g.cookie != request.cookies.get(_cookie_name()):
        response.set_cookie(_cookie_name(), g.cookie, secure=request.is_secure, httponly=True, samesite="Lax")
    if g.session and response.status_code == 200 and response.mimetype == "text/html" and not scripted():
        g.session.undone, g.session.confirmation = False, None  # This page has said both.
    return finish_response(response)


@pages.app_errorhandler(ApplianceError)
@pages.app_errorhandler(OSError)
@pages.app_errorhandler(HTTPException)
def refuse(error: Exception) -> ResponseReturnValue:
    cause, status, field = str(error), 400, None
    if isinstance(error, ApplianceError):
        cause, status, field = with_cure(error), STATUS[error.kind], error.field
    if isinstance(error, HTTPException):
        cause, status = error.description or error.name, error.code or 500
    if status == 404 and isinstance(error, HTTPException):
        cause = "There is no such page."
    if status == 413:
        cause = f"That is too much at once. An upload holds up to {MAX_UPLOAD_BYTES >> 20} MB."
    return render_template("refusal.html" if scripted() else "error.html", error=cause, field=field), status


@pages.app_context_processor
def limits() -> dict[str, int]:
    return {"max_upload": MAX_UPLOAD_BYTES}


def _reading() -> bool:
    return request.method in ("GET", "HEAD")


def _find_operator() -> None:
    """They are looked up for each request, so a removal or a new role counts at once."""
    sessions = context().sessions
    if session := sessions.find(g.cookie, time.monotonic()):
        if operator := session.holder(accounts()):
            g.session, client().actor = session, operator.actor
        else:
            sessions.end(g.cookie)


def _to_login() -> Response:
    """Afterwards they come back to the page that they were on, which says so if a form of theirs was dropped."""
    page = request.full_path.removesuffix("?")
    if scripted() or not _reading():
        page = urlsplit(request.referrer or "/")._replace(scheme="", netloc="").geturl()
    if not _reading() and _from_own_page() and _cookie_name() in request.cookies:
        context().sessions.note_undone(g.cookie, page[:2000])
    return go_to(url_for("login.login", next=None if page == "/" else page))


def _cookie_name() -> str:
    """Browsers share cookies among a host's ports, as when two doors are reached through tunnels."""
    port = request.host.rpartition(":")[2]
    return f"{'__Host-' * request.is_secure}door-{port if port.isdecimal() else ''}"


def _from_own_page() -> bool:
    return request.origin in (None, request.host_url.removesuffix("/"))


def _check_form() -> None:
    if not (_from_own_page() and hmac.compare_digest(request.form.get("token", "").encode(), g.token.encode())):
        abort(403, "This form came from another site, or the browser has lost its cookie. Load the page again.")
