"""Operators and tokens, for an owner."""

from flask import Blueprint, Response, g, render_template, request, url_for

from appliance.app.accounts.login import PASSWORD_LENGTH, hash_password
from appliance.app.accounts.operators import AddOperator, ChangeOperator, ListOperators, LoginChange, RemoveOperator
from appliance.app.accounts.tokens import AddToken, ListTokens, RevokeToken
from appliance.domain.actor import Permission
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Role
from appliance.web.context import client, go_to, needs

pages = Blueprint("operators", __name__)


@pages.get("/operators")
@needs(Permission.MANAGE_OPERATORS)
def everyone() -> str:
    new_token, g.session.new_token = g.session.new_token, None
    return render_template(
        "operators.html",
        operators=client().send(ListOperators()),
        tokens=client().send(ListTokens()),
        roles=list(Role),
        least=PASSWORD_LENGTH[0],
        new_token=new_token,
    )


@pages.post("/operators")
@needs(Permission.MANAGE_OPERATORS)
def add() -> Response:
    form = request.form
    added = client().send(AddOperator(name=form["name"], role=_role(), password_hash=hash_password(form["password"])))
    return go_to(url_for(".everyone"), f"{added.name} can now log in, as {added.role}.")


@pages.post("/operators/change")
@needs(Permission.MANAGE_OPERATORS)
def change() -> Response:
    """A role that was not touched is not sent on, so a page left open cannot give an old one back."""
    form, name = request.form, request.form["name"]
    if "remove" in form:
        left = client().send(RemoveOperator(name=name))
        notes = [f"The tokens that they made still work: {', '.join(left)}."] * bool(left)
        return go_to(url_for(".everyone"), f"Removed {name}.", *notes)
    password_hash = hash_password(form["password"]) if form.get("password") else None
    login = LoginChange(password_hash=password_hash, drop_totp="drop_totp" in form)
    client().send(ChangeOperator(name=name, role=None if form["role"] == form.get("was") else _role(), login=login))
    return go_to(url_for(".everyone"), f"Changed {name}.")


@pages.post("/tokens")
@needs(Permission.MANAGE_OPERATORS)
def add_token() -> Response:
    g.session.new_token = client().send(AddToken(name=request.form["name"], role=_role()))
    return go_to(url_for(".everyone"))


@pages.post("/tokens/revoke")
@needs(Permission.MANAGE_OPERATORS)
def revoke_token() -> Response:
    client().send(RevokeToken(name=request.form["name"]))
    return go_to(url_for(".everyone"), f"Revoked {request.form['name']}.")


def _role() -> Role:
    if role := request.form.get("role", type=Role):
        return role
    raise ApplianceError(f"a role is one of {', '.join(Role)}")
