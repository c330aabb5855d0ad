"""The groups, hours and holidays that a head gives its doors."""

from collections.abc import Iterable
from datetime import date
from typing import Self

from appliance.app.fleet.notes import read_note, write_note
from appliance.app.fleet.roster import door_key
from appliance.app.state import SiteState
from appliance.config.file import Config
from appliance.config.schedules import ALWAYS, Group
from appliance.domain.checked import Checked
from appliance.domain.schedule import DAYS, MIDNIGHT, parse_span
from appliance.store.database import Database


class GroupRule(Checked):
    """One group, with its schedule written out."""

    spans: tuple[str, ...] | None  # None is at any time.
    doors: tuple[str, ...] = ()

    def within(self, other: "GroupRule | None") -> "GroupRule":
        """Only the doors and hours that both give."""
        if other is None:
            return self.model_copy(update={"spans": ()})
        doors = tuple(each for each in self.doors if each in other.doors)
        if not doors and (self.doors or other.doors):  # With no door named, it would open the head's own.
            return GroupRule(spans=(), doors=self.doors)
        if self.spans is None or other.spans in (None, self.spans):
            return GroupRule(spans=other.spans if self.spans is None else self.spans, doors=doors)
        shared = (_shared(one, another) for one in self.spans for another in other.spans or ())
        return GroupRule(spans=tuple(dict.fromkeys(filter(None, shared))), doors=doors)


class Rules(Checked):
    """When each group may enter."""

    groups: dict[str, GroupRule] = {}  # noqa: RUF012  pydantic copies it.
    holidays: tuple[date, ...] = ()
    zone: str | None = None

    @classmethod
    def of(cls, config: Config) -> Self:
        groups = {
            name: GroupRule(
                spans=None if group.schedule == ALWAYS else tuple(config.schedules.get(group.schedule, ())),
                doors=tuple(sorted(set(map(door_key, group.doors)))),
            )
            for name, group in config.groups.items()
        }
        return cls(groups=groups, holidays=tuple(sorted(config.time.holidays)), zone=config.time.zone)

    def at_door(self, name: str, everyone: bool) -> Self:
        """A door is told nothing of the others."""
        groups = {
            key: GroupRule(spans=each.spans) for key, each in self.groups.items() if everyone or name in each.doors
        }
        return self.model_copy(update={"groups": groups})

    def applied_to(self, config: Config, groups: Iterable[str]) -> Config:
        """With these of its groups in place of the config's. The door keeps its own schedules, zone and holidays."""
        spans = {name: self.groups[name].spans for name in groups if name in self.groups}
        named = {name: Group(schedule=ALWAYS if each is None else f"\0{name}") for name, each in spans.items()}
        schedules = config.schedules | {f"\0{name}": list(each or ()) for name, each in spans.items()}
        time = {"holidays": [*config.time.holidays, *self.holidays], "zone": config.time.zone or self.zone}
        return config.model_copy(
            update={"groups": named, "schedules": schedules, "time": config.time.model_copy(update=time)}
        )


class Limit(Checked):
    """A group that had been narrowed after the backup from which the head was restored."""

    restored: GroupRule  # Once the config says anything else, its owner has seen to the group.
    narrowed: GroupRule


class Limits(Checked):
    """What a restored head has learned from its doors of later changes to its config."""

    groups: dict[str, Limit] = {}  # noqa: RUF012
    holidays: frozenset[date] = frozenset()

    @classmethod
    def load(cls, database: Database) -> Self:
        return read_note(database, "limits", cls) or cls()

    def save(self, database: Database) -> None:
        write_note(database, "limits", self)

    def still_meant_for(self, rules: Rules) -> Self:
        groups = {name: each for name, each in self.groups.items() if rules.groups.get(name) == each.restored}
        return self.model_copy(update={"groups": groups, "holidays": self.holidays - set(rules.holidays)})

    def applied_to(self, rules: Rules) -> Rules:
        groups = rules.groups | {name: each.narrowed for name, each in self.still_meant_for(rules).groups.items()}
        return rules.model_copy(update={"groups": groups, "holidays": tuple(sorted({*rules.holidays, *self.holidays}))})


def config_in_force(state: SiteState, groups: Iterable[str]) -> Config:
    """For someone in these groups, at a joined door or at the head's own."""
    database, config = state.store.database, state.config
    if state.role == "door":
        return (read_note(database, "rules", Rules) or Rules()).applied_to(config, groups)
    rules, own = Limits.load(database).applied_to(Rules.of(config)), state.store.log.door
    here = [name for name, group in rules.groups.items() if own in (group.doors or [own])]
    return rules.applied_to(config, set(groups).intersection(here))


def _shared(first: str, second: str) -> str | None:
    """The hours that two spans have in common on the days on which both begin."""
    one, other = parse_span(first), parse_span(second)
    days, start, end = one.days & other.days, max(one.start, other.start), min(one.end, other.end)
    if not days or start >= end:
        return None
    hours = (f"{each // 60:02}:{each % 60:02}" for each in (start, end - MIDNIGHT * (end > MIDNIGHT)))
    return f"{','.join((*DAYS, 'holidays')[day] for day in sorted(days))} {'-'.join(hours)}"
