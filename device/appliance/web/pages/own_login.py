"""An operator's own password and one-time codes."""

import time

import segno
from flask import Blueprint, Response, g, render_template, request, url_for

from appliance.app.accounts.login import PASSWORD_LENGTH, hash_password, new_totp_secret, step_of_code, totp_link
from appliance.app.accounts.operators import ChangeOwnLogin, LoginChange
from appliance.domain.actor import Permission
from appliance.domain.errors import ApplianceError
from appliance.web.context import accounts, client, context, go_to, needs
from appliance.web.pages.login import what_is_wrong

pages = Blueprint("own_login", __name__)


@pages.get("/me")
@needs(Permission.OWN_LOGIN)
def form() -> str:
    me = accounts().known_operator(g.session.operator.name)
    secret = g.session.offered_secret = g.session.offered_secret or new_totp_secret()
    code = segno.make_qr(totp_link(secret, me.name, request.host.partition(":")[0])).png_data_uri(scale=4)
    return render_template("own_login.html", me=me, secret=secret, code=code, least=PASSWORD_LENGTH[0])


@pages.post("/me/password")
@needs(Permission.OWN_LOGIN)
def password() -> Response:
    if request.form["password"] != request.form["again"]:
        raise ApplianceError("the two new passwords differ")
    return _change(LoginChange(password_hash=hash_password(request.form["password"])), "Your password is changed.")


@pages.post("/me/codes")
@needs(Permission.OWN_LOGIN)
def codes() -> Response:
    if "off" in request.form:
        return _change(LoginChange(drop_totp=True), "One-time codes are off.")
    secret = g.session.offered_secret or new_totp_secret()
    step = step_of_code(request.form["code"], secret, time.time())
    if step is None:
        raise ApplianceError("that code is wrong; scan again, and check the clocks of the phone and the door")
    done = _change(LoginChange(totp_secret=secret), "From now on you log in with a code too.")
    context().sessions.spend_code(secret, step)
    return done


def _change(login: LoginChange, done: str) -> Response:
    """It takes the present password, so that a session left open cannot be made a lasting one. Other sessions end."""
    session = g.session
    if what_is_wrong(session.operator, session.operator.name, request.form["present"], None):
        raise ApplianceError("your present password is wrong")
    client().send(ChangeOwnLogin(login=login))
    session.operator, session.offered_secret = login.applied_to(session.operator), None
    return go_to(url_for(".form"), done)
