"""Logging in and out."""

import re
import time
from contextlib import suppress

from flask import Blueprint, Response, abort, g, render_template, request, url_for
from flask.typing import ResponseReturnValue

from appliance.app.accounts.login import NoteLogin, password_matches, step_of_code
from appliance.domain.actor import Permission
from appliance.domain.errors import Unavailable
from appliance.domain.operator import Operator, login_key
from appliance.web.context import accounts, client, context, go_to, needs
from appliance.web.sessions import GUESS_SECONDS

TOO_MANY = f"Too many tries. Wait {GUESS_SECONDS // 60} minutes."

pages = Blueprint("login", __name__)


@pages.route("/login", methods=["GET", "POST"])
@needs(Permission.LOG_IN)
def login() -> ResponseReturnValue:
    """Without a name, it is the first owner who logs in."""
    if request.method != "POST":
        return go_to(_next_page()) if g.session else _form()
    known, name = accounts(), request.form.get("name", "")
    operator = known.operator(name) if name.strip() else known.first_owner
    wrong = what_is_wrong(operator, name, request.form.get("password", ""), request.form.get("code", ""))
    if operator:  # A name that is nobody's may be a password in the wrong field, so it is not logged.
        client().actor = client().actor.model_copy(update={"name": operator.actor.name})
    with suppress(Unavailable):
        client().send(NoteLogin(state=wrong or "accepted", address=request.remote_addr or ""))
    if wrong or not operator:
        codes = any(each.totp_secret for each in known.operators)
        return _form("Wrong name, password or code." if codes else "Wrong name or password."), 403
    sessions = context().sessions
    undone = sessions.undone(g.cookie, forget=True)
    g.cookie, session = sessions.begin(g.cookie, operator, time.monotonic())
    session.undone = undone is not None
    return go_to(_next_page(undone))


@pages.post("/logout")
@needs(Permission.LOG_IN)
def logout() -> Response:
    context().sessions.end(g.cookie)
    return go_to(url_for(".login"))


@pages.errorhandler(429)
def slowed(_: Exception) -> ResponseReturnValue:
    return _form(TOO_MANY), 429


def what_is_wrong(operator: Operator | None, name: str, password: str, code: str | None) -> str | None:
    """In the log's words. With None for the code, only the password is checked."""
    sessions, stored = context().sessions, operator.password_hash if operator else None
    # With the hash in it, a new password begins a new count, and logging in as one operator clears no other's.
    guesser = request.remote_addr, stored or login_key(name)
    if not sessions.may_guess(guesser, time.monotonic()):
        abort(429, TOO_MANY)
    if not (password_matches(password, stored) and operator):
        return "wrong password"
    secret = operator.totp_secret
    if secret and code is not None and not sessions.spend_code(secret, step_of_code(code, secret, time.time())):
        return "wrong code"
    sessions.forgive(guesser)
    return None


def _form(error: str | None = None) -> str:
    codes, undone = any(each.totp_secret for each in accounts().operators), context().sessions.undone(g.cookie)
    return render_template("login.html", error=error, codes=codes, undone=undone, next=request.args.get("next"))


def _next_page(undone: str | None = None) -> str:
    """Only ever one of the console's own."""
    page = undone or request.args.get("next", "")
    return page if re.fullmatch(r"/(?![/\\])[!-~]*", page) else url_for("door.overview")
