"""Reading the rules, and changing a schedule, a group or the holidays."""

import unicodedata
from collections.abc import Collection
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

from pydantic import Field

from appliance.app.request import Query
from appliance.app.rules.arrays import rewrite_list, set_list
from appliance.app.rules.editing import RuleChange, Rules
from appliance.app.running_door import RunningDoor
from appliance.app.state import SiteState
from appliance.config.file import Config
from appliance.config.schedules import ALWAYS, NEVER, Group
from appliance.domain.actor import Permission
from appliance.domain.dates import parse_date
from appliance.domain.errors import ApplianceError, Conflict, NotFound
from appliance.domain.schedule import parse_span

if TYPE_CHECKING:
    from tomlkit import TOMLDocument

LONGEST_NAME = 64
MOST_SPANS = 100
MOST_DOORS = 2000
LONGEST_HOLIDAY = 366  # Days in one range.


class GetRules(Query[Rules]):
    """The schedules, groups and holidays in the config."""

    action = "rules.get"
    permission = Permission.VIEW

    def run(self, state: SiteState) -> Rules:
        return Rules.of(state.config)


class SetSchedule(RuleChange):
    """Add a schedule, or replace its spans."""

    action = "rules.set_schedule"
    permission = Permission.MANAGE_RULES

    name: str
    spans: tuple[str, ...] = Field(max_length=MOST_SPANS)
    new: bool = False  # Refuse a name that is in use.

    def edit(self, document: "TOMLDocument", config: Config) -> None:
        name = _name("schedule", self.name, config.schedules, self.new)
        if name.casefold() in (ALWAYS, NEVER):
            raise ApplianceError(f"{ALWAYS!r} and {NEVER!r} are built in; choose another name")
        spans = [" ".join(span.split()) for span in self.spans if span.strip()]
        if not spans:
            raise ApplianceError("a schedule needs a span, such as 'Mon-Fri 08:00-18:00'")
        for span in spans:
            parse_span(span)
        set_list(_table(document, "schedules"), name, spans)


class RemoveSchedule(RuleChange):
    """Remove a schedule that nothing uses."""

    action = "rules.remove_schedule"
    permission = Permission.MANAGE_RULES

    name: str

    def edit(self, document: "TOMLDocument", config: Config) -> None:
        name = _known("schedule", self.name, config.schedules)
        if users := [key for key, schedule in config.schedules_used().items() if schedule == name]:
            raise Conflict(f"the schedule {name!r} is used by {', '.join(users)}")
        del _table(document, "schedules")[name]


class SetGroup(RuleChange):
    """Add a group, or give it another schedule or other doors."""

    action = "rules.set_group"
    permission = Permission.MANAGE_RULES

    name: str
    schedule: str
    doors: tuple[str, ...] | None = Field(default=None, max_length=MOST_DOORS)  # None leaves them as they are.
    new: bool = False

    def edit(self, document: "TOMLDocument", config: Config) -> None:
        import tomlkit

        name = _name("group", self.name, config.groups, self.new)
        schedule = _known("schedule", self.schedule, (*config.schedules, ALWAYS, NEVER))
        doors = config.groups.get(name, Group(schedule=schedule)).doors
        if self.doors is not None:
            if doors and not self.doors:
                raise Conflict("with no door, the group would open the head's own; to shut it out, choose `never`")
            doors = [_name("door", door, ()) for door in dict.fromkeys(self.doors)]
        groups = _table(document, "groups")
        if doors and not isinstance(groups.get(name), dict):
            groups[name] = tomlkit.inline_table()
        if not isinstance(group := groups.get(name), dict):
            groups[name] = schedule
            return
        group["schedule"] = schedule
        set_list(group, "doors", doors)


class RemoveGroup(RuleChange):
    """Remove a group that has no members. Any that it had would get access back with a new group of its name."""

    action = "rules.remove_group"
    permission = Permission.MANAGE_RULES

    name: str

    def edit(self, document: "TOMLDocument", config: Config) -> None:
        del _table(document, "groups")[_known("group", self.name, config.groups)]

    def prepare(self, state: SiteState, door: RunningDoor | None) -> None:
        super().prepare(state, door)
        name = _known("group", self.name, self._edit.before.config.groups)
        with state.second_store() as store:
            if members := sum(name in person.groups for person in store.people):
                raise Conflict(f"the group {name!r} still has members ({members}); give them another group first")


class AddHolidays(RuleChange):
    """Make a day a holiday, or each day up to a last one."""

    action = "rules.add_holidays"
    permission = Permission.MANAGE_RULES

    first: str  # As typed.
    last: str | None = None

    def edit(self, document: "TOMLDocument", config: Config) -> None:
        first, last = parse_date(self.first), parse_date(self.last or self.first)
        if not 0 <= (last - first).days < LONGEST_HOLIDAY:
            raise ApplianceError(f"the last day must be on the first or after it, and within {LONGEST_HOLIDAY} days")
        days = (first + timedelta(each) for each in range((last - first).days + 1))
        time = _table(document, "time")
        time.setdefault("holidays", [])
        known = config.time.holidays
        rewrite_list(time, "holidays", [False] * len(known), [day for day in days if day not in known])


class RemoveHoliday(RuleChange):
    """Make a holiday an ordinary day again."""

    action = "rules.remove_holiday"
    permission = Permission.MANAGE_RULES

    day: date

    def edit(self, document: "TOMLDocument", config: Config) -> None:
        if self.day not in config.time.holidays:
            raise NotFound(f"{self.day} is not a holiday")
        rewrite_list(document["time"], "holidays", [day == self.day for day in config.time.holidays], [])


def _table(document: "TOMLDocument", name: str) -> Any:
    document.setdefault(name, {})
    return document[name]


def _name(what: str, typed: str, known: Collection[str], new: bool = False) -> str:
    """As the config spells it, if it is known in any letter case."""
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if found := [each for each in (typed, *known) if each in known and each.casefold() == name.casefold()]:
        if new:
            raise Conflict(f"there is already a {what} {found[0]!r}")
        return found[0]
    # An import parts several groups with these.
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable() and name[0].isalnum()) or set(name) & set(",;|/"):
        raise ApplianceError(
            f"a {what}'s name has up to {LONGEST_NAME} characters, starts with a letter or digit, and has no , ; | or /"
        )
    return name


def _known(what: str, typed: str, known: Collection[str]) -> str:
    for name in (typed, *known):
        if name in known and name.casefold() == typed.strip().casefold():
            return name
    raise NotFound(f"there is no {what} {typed[:LONGEST_NAME]!r}")
