"""One tracked face, and what its frames add up to."""

from collections import Counter
from dataclasses import dataclass, field
from math import inf

from appliance.recognition.evidence import Evidence
from appliance.recognition.gallery import Match
from appliance.vision.liveness.combine import BARS, Bars, Liveness

LEAST_FRAMES = 3
LEAST_SPAN = 0.1
QUICK_FRAMES = 4
WATCH_SECONDS = 0.8  # A face whose liveness is not clear is watched for at least this long.
LONGEST = 2.0
CLOCK_SLACK = 1e-4  # Floats, and containers that count in milliseconds, round a frame's time.


@dataclass(frozen=True)
class Reading:
    """One frame's evidence, and its best match in the gallery."""

    time: float
    evidence: Evidence
    match: Match | None

    @property
    def accepted(self) -> int | None:
        return self.match.person if self.match and self.match.accepted else None


@dataclass
class Attempt:
    """The frames of one face that will end in one decision."""

    track: int | None
    with_credential: bool = False
    suspect: bool = False  # This face was lately seen as a recapture, so only a clear case will do.
    bars: Bars = BARS
    readings: list[Reading] = field(default_factory=list)
    measured_at: float = -inf

    def add(self, reading: Reading) -> None:
        """A frame seen before is no new evidence."""
        self.measured_at = reading.time
        if all(reading.evidence.fingerprint != earlier.evidence.fingerprint for earlier in self.readings):
            self.readings.append(reading)

    @property
    def started(self) -> float:
        return self.readings[0].time

    @property
    def latest(self) -> Evidence:
        return self.readings[-1].evidence

    @property
    def next_due(self) -> float:
        """When another frame is worth measuring: often at first, for a quick grant, and then less."""
        early = len(self.readings) < QUICK_FRAMES
        due = self.started + LEAST_SPAN / 2 * len(self.readings) if early else self.readings[-1].time + LEAST_SPAN
        return due - CLOCK_SLACK

    @property
    def long_enough(self) -> bool:
        return _enough(self.readings)

    @property
    def watched(self) -> bool:
        """For long enough to decide a doubtful case."""
        return self.long_enough and self.measured_at - self.started >= WATCH_SECONDS - CLOCK_SLACK

    @property
    def person(self) -> int | None:
        """Whom most of the frames were accepted as."""
        person, frames = Counter(reading.accepted for reading in self.readings).most_common(1)[0]
        return person if frames > len(self.readings) / 2 else None

    @property
    def liveness(self) -> Liveness:
        return self._liveness_of(self.readings)

    @property
    def dim(self) -> bool:
        return sum(reading.evidence.dim for reading in self.readings) > len(self.readings) / 2

    @property
    def too_near(self) -> bool:
        return sum(reading.evidence.too_near for reading in self.readings) > len(self.readings) / 2

    @property
    def live(self) -> bool | None:
        """What to report. An objection to a face that is too near refuses it, but says nothing about it."""
        live = self.liveness.live
        return None if live is False and self.too_near else live

    @property
    def steady(self) -> bool:
        """Enough frames, and most of all, each showed the same person and were not plainly a recapture."""
        good = self._good_readings
        return _enough(good) and len(good) > len(self.readings) / 2

    @property
    def passes(self) -> bool:
        """Whether it is live enough, both as a whole and in the very frames that matched."""
        if self.suspect:
            return self.clear
        parts = (self.readings, self._good_readings)
        return self.steady and all(self._liveness_of(part).passes(self.with_credential) for part in parts)

    @property
    def clear(self) -> bool:
        """The same, by so much that it need not be watched."""
        parts = (self.readings, self._good_readings)
        return self.steady and all(self._liveness_of(part).is_clear(self.with_credential) for part in parts)

    @property
    def typical(self) -> Match | None:
        """The match of the median frame, to report."""
        matches = sorted((each.match for each in self.readings if each.match), key=lambda match: match.score)
        return matches[len(matches) // 2] if matches else None

    @property
    def _good_readings(self) -> list[Reading]:
        person = self.person
        matched = [reading for reading in self.readings if person is not None and reading.accepted == person]
        return [reading for reading in matched if not self._liveness_of([reading]).firmly_refused]

    def _liveness_of(self, readings: list[Reading]) -> Liveness:
        return Liveness.of([reading.evidence.cues for reading in readings], self.bars)


def _enough(readings: list[Reading]) -> bool:
    return len(readings) >= LEAST_FRAMES and readings[-1].time - readings[0].time >= LEAST_SPAN - CLOCK_SLACK
