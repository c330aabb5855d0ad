"""The site's time zone, in which every time is shown and typed."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from appliance.domain.dates import LONGEST_DATE, parse_date
from appliance.domain.errors import ApplianceError, concerning
from appliance.domain.when import UNITS, split_time

_AGO = re.compile(r"- ?([0-9]{1,4}) ?([a-z]+)|([0-9]{1,4}) ?([a-z]+) ago")
_SECONDS = re.compile(r"[0-9]:[0-9]{2}:([0-5][0-9](?:\.[0-9]+)?)")
_ZONE_LETTERS = re.compile(r"(.*(?::[0-9]{2}|[0-9] ?[ap]m)) (?![ap]m$)([a-z]{3,5}|[-+][0-9]{2})")


@dataclass(frozen=True)
class Zone:
    """A time zone with its name, such as Europe/Berlin."""

    name: str
    rules: tzinfo | None  # None stands for the system's.

    def at(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(seconds, UTC).astimezone(self.rules)

    def stamp(self, seconds: float, form: str = "%Y-%m-%d %H:%M:%S") -> str:
        """For people. Its letters, such as CEST, tell apart the two passes of the hour that repeats in autumn."""
        return f"{self.at(seconds):{form} %Z}"

    def iso(self, seconds: float) -> str:
        """For programs."""
        return self.at(seconds).isoformat(timespec="milliseconds")

    def midnight(self, day: date) -> float:
        """When this day begins."""
        return datetime.combine(day, time(), self.rules).timestamp()

    def period(self, since: str | None, until: str | None, now: float) -> tuple[float | None, float | None]:
        """From typed text, the first moment and the first that is too late. A day counts whole at either end.

        A time alone is today's, or at the end of a period the first such time after its start.
        """
        with concerning("since"):
            start = self._limit(since, now, None, last=False) if since and since.strip() else None
        with concerning("until"):
            end = self._limit(until, now, start, last=True) if until and until.strip() else None
            if start is not None and end is not None and end <= start:
                raise ApplianceError(f"the period from {self.stamp(start)} to {self.stamp(end)} holds no time")
        return start, end

    def _limit(self, typed: str, now: float, start: float | None, last: bool) -> float:
        text, today = " ".join(typed.lower().split())[: LONGEST_DATE + 1], self.at(now).date()
        if text == "now":
            return now
        if ago := _AGO.fullmatch(text):
            for unit, seconds in UNITS.items():
                if unit.startswith(ago[2] or ago[4]):
                    return now - int(ago[1] or ago[3]) * seconds
        text, letters = named.groups() if (named := _ZONE_LETTERS.fullmatch(text)) else (text, None)
        words, clock = split_time(text)
        if ":" in words:
            raise ApplianceError(f"{typed[:LONGEST_DATE]!r} is not a day and a time such as 2030-03-01 17:30")
        usual = today if start is None else self.at(start).date()
        day = {"": usual, "today": today, "yesterday": today - timedelta(1)}.get(words) or parse_date(words)
        if clock is None:
            return self.midnight(day + timedelta(last))
        extra = float(found[1]) if (found := _SECONDS.search(text)) else 0
        moment = self._moment(day, clock, letters, last) + extra
        if not words and start is not None and moment <= start:
            return self._moment(day + timedelta(1), clock, letters, last) + extra
        return moment

    def _moment(self, day: date, clock: time, letters: str | None, last: bool) -> float:
        """Of a time that comes twice, the one that makes the period longer, unless its letters or offset choose."""
        local = datetime.combine(day, clock, UTC if letters == "utc" else clock.tzinfo or self.rules)
        moments = sorted(local.replace(fold=fold).timestamp() for fold in (0, 1))
        fitting = [each for each in moments if letters in (None, "utc", f"{self.at(each):%Z}".lower())]
        if not fitting:
            raise ApplianceError(f"on {day} at {clock:%H:%M} the site keeps {self.at(moments[0]):%Z}, not {letters!r}")
        return fitting[-1 if last else 0]


UTC_ZONE = Zone("UTC", UTC)
