"""One tracked face, and what its frames add up to."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import fmean

from appliance.recognition.evidence import LIVE_FROM, Evidence
from appliance.recognition.gallery import Match

LEAST_FRAMES = 3
LEAST_SPAN = 0.1
LONGEST = 2.0
CLOCK_SLACK = 1e-4  # Floats, and containers that count in milliseconds, round a frame's time.


@dataclass(frozen=True)
class Reading:
    time: float
    evidence: Evidence
    match: Match | None

    @property
    def accepted(self) -> int | None:
        return self.match.person if self.match and self.match.accepted else None


@dataclass
class Attempt:
    track: int | None
    readings: list[Reading] = field(default_factory=list)

    def add(self, reading: Reading) -> None:
        """A frame seen before is no new evidence."""
        if all(reading.evidence.fingerprint != earlier.evidence.fingerprint for earlier in self.readings):
            self.readings.append(reading)

    @property
    def started(self) -> float:
        return self.readings[0].time

    @property
    def next_due(self) -> float:
        """When another frame is worth measuring: the first three just span the minimum, the rest are sparser."""
        early = len(self.readings) < LEAST_FRAMES
        due = self.started + LEAST_SPAN / 2 * len(self.readings) if early else self.readings[-1].time + LEAST_SPAN
        return due - CLOCK_SLACK

    @property
    def long_enough(self) -> bool:
        return _enough(self.readings)

    @property
    def person(self) -> int | None:
        """Whom most of the frames were accepted as."""
        person, frames = Counter(reading.accepted for reading in self.readings).most_common(1)[0]
        return person if frames > len(self.readings) / 2 else None

    @property
    def live(self) -> bool | None:
        judged = [reading.evidence.live for reading in self.readings if reading.evidence.live is not None]
        return fmean(judged) >= LIVE_FROM if len(judged) >= len(self.readings) / 2 else None

    @property
    def proven(self) -> bool:
        """Enough frames, and most of all, showed the same person and were not a recapture, each at once."""
        person, live = self.person, self.live
        good = [
            reading
            for reading in self.readings
            if reading.accepted == person and _unobjectionable(reading.evidence.live, live)
        ]
        return person is not None and live is not False and _enough(good) and len(good) > len(self.readings) / 2

    @property
    def typical(self) -> Match | None:
        """The match of the median frame, to report."""
        matches = sorted((each.match for each in self.readings if each.match), key=lambda match: match.score)
        return matches[len(matches) // 2] if matches else None


def _unobjectionable(frame: float | None, attempt: bool | None) -> bool:
    """A frame that nothing judged cannot count towards an attempt that is called live."""
    return attempt is None if frame is None else frame >= LIVE_FROM


def _enough(readings: list[Reading]) -> bool:
    return len(readings) >= LEAST_FRAMES and readings[-1].time - readings[0].time >= LEAST_SPAN - CLOCK_SLACK
