"""Giving a visitor a pass, and withdrawing it."""

import segno
from flask import Blueprint, Response, render_template, request, url_for

from appliance.app.clock import clock_trusted
from appliance.app.door_orders import GetLatestLogged
from appliance.app.people.visitors import MOST_USES, QR_SCALE, IssuePass, WithdrawPass
from appliance.domain.actor import Permission
from appliance.domain.errors import ApplianceError
from appliance.web.context import client, needs
from appliance.web.doors import go_to_confirmed
from appliance.web.pages.fields import typed
from appliance.web.pages.people import PERSON, numbered

pages = Blueprint("visitors", __name__)


@pages.get("/visitors")
@needs(Permission.ISSUE_PASSES)
def form() -> str:
    config = client().site.config()
    trusted = clock_trusted(config.time, client().send(GetLatestLogged()))
    return render_template("visitors.html", groups=config.groups, most_uses=MOST_USES, clock_trusted=trusted)


@pages.post("/visitors")
@needs(Permission.ISSUE_PASSES)
def issue() -> str:
    """The answer itself shows the secrets, so that they are kept nowhere and have no address."""
    uses = request.form.get("uses", 0, type=int) if typed("uses") else None
    if uses is not None and not 0 < uses <= MOST_USES:
        raise ApplianceError(f"give a number from 1 to {MOST_USES}, or nothing for any number", field="uses")
    issued = client().send(
        IssuePass(
            name=request.form["name"],
            valid_from=typed("valid_from"),
            valid_until=typed("valid_until") or "",
            groups=tuple(request.form.getlist("groups")),
            uses=uses,
            qr="qr" in request.form,
        )
    )
    code = issued.qr_text and segno.make_qr(issued.qr_text, error="m").png_data_uri(scale=QR_SCALE, light="white")
    return render_template("pass.html", person=issued.person, pin=issued.pin, code=code)


@pages.post(f"{PERSON}/withdraw")
@needs(Permission.ISSUE_PASSES)
def withdraw(number: int) -> Response:
    visitor = client().send(WithdrawPass(person=numbered(number).id))
    return go_to_confirmed(
        url_for("people.everyone", show="visitors"), f"Withdrew the pass of {visitor.name}.", user=number
    )
