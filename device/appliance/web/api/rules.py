"""Groups, schedules and holidays."""

from pydantic import Field

from appliance.app.rules.commands import (
    MOST_DOORS,
    MOST_SPANS,
    AddHolidays,
    GetRules,
    RemoveGroup,
    RemoveHoliday,
    RemoveSchedule,
    SetGroup,
    SetSchedule,
)
from appliance.app.rules.editing import Rules
from appliance.domain.actor import Permission
from appliance.domain.checked import Checked
from appliance.domain.dates import parse_date
from appliance.web.api.routing import Body, Name, operation
from appliance.web.context import client


class RulePath(Checked):
    """Names a schedule or a group."""

    name: str


class DayPath(Checked):
    """Names a day."""

    day: str = Field(pattern="^[0-9]{4}-[0-9]{2}-[0-9]{2}$")


class Versioned(Body):
    """A change to the rules."""

    version: str | None = Field(default=None, description="If given, the rules must still be of this version.")


class ScheduleChange(Versioned):
    """When a schedule is open."""

    spans: list[str] = Field(max_length=MOST_SPANS, examples=[["Mon-Fri 08:00-18:00"]])


class GroupChange(Versioned):
    """When and where a group's members may enter."""

    schedule: str = Field(examples=["always"])
    doors: list[Name] | None = Field(
        default=None, max_length=MOST_DOORS, description="Left out, they stay as they are."
    )


@operation("GET", "/rules", Permission.VIEW)
def get_rules() -> Rules:
    """The schedules, groups and holidays."""
    return client().send(GetRules())


@operation("PUT", "/schedules/<name>", Permission.MANAGE_RULES)
def set_schedule(path: RulePath, body: ScheduleChange) -> Rules:
    """Add a schedule, or replace its spans."""
    return client().send(SetSchedule(name=path.name, **dict(body)))


@operation("DELETE", "/schedules/<name>", Permission.MANAGE_RULES)
def remove_schedule(path: RulePath) -> Rules:
    """Remove a schedule that nothing uses."""
    return client().send(RemoveSchedule(name=path.name))


@operation("PUT", "/groups/<name>", Permission.MANAGE_RULES)
def set_group(path: RulePath, body: GroupChange) -> Rules:
    """Add a group, or change it."""
    return client().send(SetGroup(name=path.name, **dict(body)))


@operation("DELETE", "/groups/<name>", Permission.MANAGE_RULES)
def remove_group(path: RulePath) -> Rules:
    """Remove a group that has no members."""
    return client().send(RemoveGroup(name=path.name))


@operation("PUT", "/holidays/<day>", Permission.MANAGE_RULES)
def add_holiday(path: DayPath) -> Rules:
    """Make a day a holiday."""
    return client().send(AddHolidays(first=path.day))


@operation("DELETE", "/holidays/<day>", Permission.MANAGE_RULES)
def remove_holiday(path: DayPath) -> Rules:
    """Make it an ordinary day again."""
    return client().send(RemoveHoliday(day=parse_date(path.day)))
