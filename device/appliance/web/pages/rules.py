"""Groups, schedules and holidays. Each form carries the version that it showed, so a stale page undoes nothing."""

from flask import Blueprint, Response, render_template, request, url_for

from appliance.app.rules.commands import (
    AddHolidays,
    GetRules,
    RemoveGroup,
    RemoveHoliday,
    RemoveSchedule,
    SetGroup,
    SetSchedule,
)
from appliance.app.rules.editing import RuleChange
from appliance.config.schedules import ALWAYS, NEVER
from appliance.domain.actor import Permission
from appliance.domain.dates import parse_date
from appliance.web.context import client, needs
from appliance.web.doors import door_names, go_to_confirmed

pages = Blueprint("rules", __name__)


@pages.get("/rules")
@needs(Permission.VIEW)
def rules() -> str:
    found = client().send(GetRules())
    return render_template(
        "rules.html", rules=found, doors=door_names(invited_too=True), schedules=[*found.schedules, ALWAYS, NEVER]
    )


@pages.post("/rules/schedule")
@needs(Permission.MANAGE_RULES)
def schedule() -> Response:
    form = request.form
    if "remove" in form:
        return _send(RemoveSchedule(name=form["name"]), "The schedule is removed.")
    change = SetSchedule(name=form["name"], spans=tuple(form["spans"].splitlines()), new="new" in form)
    return _send(change, "The schedule is in force.")


@pages.post("/rules/group")
@needs(Permission.MANAGE_RULES)
def group() -> Response:
    form = request.form
    if "remove" in form:
        return _send(RemoveGroup(name=form["name"]), "The group is removed.")
    doors = tuple(form.getlist("doors")) if "with_doors" in form else None
    change = SetGroup(name=form["name"], schedule=form["schedule"], doors=doors, new="new" in form)
    return _send(change, "The group is in force.")


@pages.post("/rules/holiday")
@needs(Permission.MANAGE_RULES)
def holiday() -> Response:
    form = request.form
    if "remove" in form:
        return _send(RemoveHoliday(day=parse_date(form["remove"])), "It is an ordinary day again.")
    return _send(AddHolidays(first=form["first"], last=form.get("last")), "The holidays are in force.")


def _send(change: RuleChange, done: str) -> Response:
    client().send(change.model_copy(update={"version": request.form["version"]}))
    return go_to_confirmed(url_for(".rules"), done)
