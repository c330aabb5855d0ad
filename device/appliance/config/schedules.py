"""The site's time, its schedules, and the groups that follow them."""

from collections.abc import Callable
from datetime import date, datetime
from typing import Annotated, Literal, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from appliance.config.section import Section
from appliance.domain.dates import parse_date
from appliance.domain.errors import ApplianceError
from appliance.domain.schedule import parse_span

ALWAYS, NEVER = "always", "never"
STARTER = """\
[time]
# With no zone, the system's is used. For example: zone = "Europe/Lisbon"
# holidays = []
# "synchronised" trusts the clock once the network has set it; "always" is for a clock with a battery.
# trust = "synchronised"

[schedules]
# For example: office = ["Mon-Fri 08:00-18:00", "Sat 09:00-13:00"]

[groups]
# For example: staff = "office"
"""


def _parsed(parse: Callable[[str], object], typed: str) -> object:
    try:
        return parse(typed)
    except ApplianceError as error:
        raise ValueError(str(error)) from None


def _span(typed: str) -> str:
    _parsed(parse_span, typed)
    return typed


Day = Annotated[date, BeforeValidator(lambda given: _parsed(parse_date, given) if isinstance(given, str) else given)]
Spans = Annotated[
    list[Annotated[str, AfterValidator(_span)]],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]


class TimeConfig(Section):
    """The table [time]: the site's zone and holidays, and when its clock is believed."""

    zone: str | None = None
    holidays: list[Day] = Field(default_factory=list)
    trust: Literal["synchronised", "always"] = "synchronised"

    @field_validator("zone")
    @classmethod
    def _known_zone(cls, typed: str | None) -> str | None:
        if typed is None:
            return None
        for zone in available_timezones():
            if zone.lower() == typed.strip().lower().replace(" ", "_"):
                return zone
        raise ValueError("expected a zone such as 'Europe/Lisbon'; `timedatectl list-timezones` lists them")


class Group(Section):
    """An entry of [groups]: when its members may enter and, on a site with several doors, where."""

    schedule: str
    doors: list[str] = Field(default_factory=list)


# A schedule's name alone is a group too.
TypedGroup = Annotated[Group, BeforeValidator(lambda given: {"schedule": given} if isinstance(given, str) else given)]


class ScheduleSections(Section):
    """The part of the config that holds the time, the schedules and the groups."""

    time: TimeConfig = Field(default_factory=TimeConfig)
    schedules: dict[str, Spans] = Field(default_factory=dict)
    groups: dict[str, TypedGroup] = Field(default_factory=dict)

    def is_open(self, schedule: str, local: datetime | None) -> bool:
        """Every schedule permits something, so with no trusted time all but `always` are closed."""
        if local is None or schedule in (ALWAYS, NEVER):
            return schedule == ALWAYS
        return any(parse_span(span).covers(local, self.time.holidays) for span in self.schedules[schedule])

    def schedules_used(self) -> dict[str, str]:
        """By the key that names each."""
        return {f"groups.{name}": group.schedule for name, group in self.groups.items()}

    @model_validator(mode="after")
    def _known_schedules(self) -> Self:
        for name in self.schedules.keys() & {ALWAYS, NEVER}:
            raise ValueError(f"schedules.{name}: {ALWAYS!r} and {NEVER!r} are built in; choose another name")
        known = [ALWAYS, NEVER, *self.schedules]
        for key, schedule in self.schedules_used().items():
            if schedule not in known:
                raise ValueError(f"{key}: no such schedule; expected one of {', '.join(known)}")
        return self
