"""The groups, hours and holidays that a head gives its doors."""

from collections.abc import Iterable
from datetime import date
from typing import Any, Self

from pydantic import model_validator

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

    @property
    def opens(self) -> frozenset[str]:
        """Its doors. With none named it opens the head's own, for which an empty name stands."""
        return frozenset(self.doors or [""])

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
    """What a group had lost after the backup from which the head was restored.

    Each part is withheld for as long as the config gives it, so no other edit can bring it back.
    """

    doors: frozenset[str] = frozenset()  # Those that it had lost.
    spans: tuple[str, ...] | None = None  # The hours that it had kept. None if it had lost none.

    @model_validator(mode="before")
    @classmethod
    def _from_two_rules(cls, stored: Any) -> Any:
        """The form in which limits were first stored."""
        if isinstance(stored, dict) and "restored" in stored:
            restored, narrowed = (GroupRule.model_validate(stored[key]) for key in ("restored", "narrowed"))
            return {"doors": restored.opens - narrowed.opens, "spans": narrowed.spans}
        return stored

    def __bool__(self) -> bool:
        return bool(self.doors) or self.spans is not None

    def __str__(self) -> str:
        doors = ", ".join(each or "the head's own door" for each in sorted(self.doors))
        hours = f"has no hours beyond {', '.join(self.spans)}" if self.spans else "has no hours"
        return " and ".join([f"has lost {doors}"] * bool(doors) + [hours] * (self.spans is not None))

    def with_later(self, rule: GroupRule, later: GroupRule | None) -> "Limit":
        if later is None:
            return Limit(doors=self.doors, spans=())
        spans = GroupRule(spans=self.spans).within(GroupRule(spans=later.spans)).spans
        return Limit(doors=self.doors | (rule.opens - later.opens), spans=spans)

    def still_meant_for(self, rule: GroupRule) -> "Limit":
        exceeds = self.spans is not None and (rule.spans is None or _minutes(rule.spans) & ~_minutes(self.spans))
        return Limit(doors=self.doors & rule.opens, spans=self.spans if exceeds else None)

    def applied_to(self, rule: GroupRule) -> GroupRule:
        left = tuple(each for each in rule.doors if each not in self.doors)
        return rule.within(GroupRule(spans=self.spans, doors=left) if rule.opens - self.doors else None)


class Limits(Checked):
    """What a restored head has learned from its doors of later changes to its config."""

    groups: dict[str, Limit] = {}  # noqa: RUF012
    holidays: frozenset[date] = frozenset()

    @classmethod
    def load(cls, database: Database) -> Self:
        return read_note(database, "limits", cls) or cls()

    def save(self, database: Database) -> None:
        write_note(database, "limits", self)

    def with_later(self, rules: Rules, later: Rules) -> Self:
        """Also all that the config's `rules` give, and the later ones did not."""
        groups = {
            name: self.groups.get(name, Limit()).with_later(rule, later.groups.get(name))
            for name, rule in rules.groups.items()
        }
        holidays = self.holidays | set(later.holidays)
        return self.model_copy(update={"groups": groups, "holidays": holidays}).still_meant_for(rules)

    def still_meant_for(self, rules: Rules) -> Self:
        left = {
            name: each.still_meant_for(rules.groups[name]) for name, each in self.groups.items() if name in rules.groups
        }
        groups = {name: each for name, each in left.items() if each}
        return self.model_copy(update={"groups": groups, "holidays": self.holidays - set(rules.holidays)})

    def applied_to(self, rules: Rules) -> Rules:
        limits = self.still_meant_for(rules).groups
        groups = rules.groups | {name: each.applied_to(rules.groups[name]) for name, each in limits.items()}
        return rules.model_copy(update={"groups": groups, "holidays": tuple(sorted({*rules.holidays, *self.holidays}))})


def config_in_force(state: SiteState, groups: Iterable[str]) -> Config:
    """For someone in these groups, at a joined door or at the head's own."""
    database, config = state.store.database, state.config
    if state.role == "door":
        return (read_note(database, "rules", Rules) or Rules()).applied_to(config, groups)
    rules, own = Limits.load(database).applied_to(Rules.of(config)), state.store.log.door
    here = [name for name, group in rules.groups.items() if own in (group.doors or [own])]
    return rules.applied_to(config, set(groups).intersection(here))


def _minutes(spans: Iterable[str]) -> int:
    """A bit for each minute that they cover. Each day has room for the night that begins on it."""
    bits = 0
    for span in map(parse_span, spans):
        for day in span.days:
            bits |= ((1 << span.end) - (1 << span.start)) << 2 * MIDNIGHT * day
    return bits


def _shared(first: str, second: str) -> str | None:
    """The hours that two spans have in common on the days on which both begin."""
    one, other = parse_span(first), parse_span(second)
    days, start, end = one.days & other.days, max(one.start, other.start), min(one.end, other.end)
    if not days or start >= end:
        return None
    hours = (f"{each // 60:02}:{each % 60:02}" for each in (start, end - MIDNIGHT * (end > MIDNIGHT)))
    return f"{','.join((*DAYS, 'holidays')[day] for day in sorted(days))} {'-'.join(hours)}"
