"""What the cues add up to over the frames of an attempt. The daemon uses this, so it needs no picture library.

Every cue scores a frame on one scale: 1 or more vouches, -1 or less objects, and -2 or less objects firmly. Between
those it cannot tell, though it may lean one way. It gives None where it has nothing to look at.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Literal, TypeAlias

from appliance.domain.reasons import Reason

Scores: TypeAlias = Mapping[str, float | None]  # By the cue's name.
Verdict: TypeAlias = Literal["vouches", "objects", "cannot tell"]

VOUCHES, OBJECTS, FIRM = 1.0, -1.0, -2.0
# These tell skin from paper. A portrait that is cut out along its outline would satisfy the others.
SKIN_CUES = ("networks", "thermal")
# These see that there is no picture around the face, which networks that are fooled by a good screen do not.
CONFIRMING_CUES = ("motion", "scene", "thermal")
CLEAR_TOTAL, CLEAR_SECOND_OPINION = 2.25, 1.0
# People who move behind make `motion` and `edges` lean together. For a live face `texture` makes up this much.
WITHOUT_TEXTURE = 0.5
OBJECTIONS = {"thermal": Reason.NOT_WARM, "nir": Reason.NOT_IN_NIR}


@dataclass(frozen=True)
class Bars:
    """What the cues' scores must add up to. `benchmarks/attacks.py settings` chooses them."""

    alone: float = 1.0  # For face alone.
    card: float = -0.75  # With a card or PIN, the face is refused at this or less.


BARS = Bars()


@dataclass(frozen=True)
class Liveness:
    """The mean score of each cue over some frames, and what follows from those."""

    scores: Scores
    bars: Bars = BARS

    @classmethod
    def of(cls, frames: Sequence[Scores], bars: Bars = BARS) -> "Liveness":
        means = {}
        for name in dict.fromkeys(name for frame in frames for name in frame):
            given = [score for frame in frames if (score := frame.get(name)) is not None]
            mean = fmean(given) if given else None
            # A cue that judged only a few of the frames may object, but its word does not cover the others.
            means[name] = None if mean is not None and mean > 0 and len(given) < len(frames) / 2 else mean
        return cls(means, bars)

    @property
    def verdicts(self) -> dict[str, Verdict]:
        return {name: _verdict(score or 0) for name, score in self.scores.items()}

    @cached_property
    def total(self) -> float:
        return sum(score or 0 for score in self.scores.values())

    @property
    def judges_skin(self) -> bool:
        """Whether anything was at work that could let a face in alone."""
        return any(self.scores.get(name) is not None for name in SKIN_CUES)

    @property
    def firmly_refused(self) -> bool:
        """The bar with a card or PIN: one firm objection, or several cues that lean the same way."""
        leaning = sum((score or 0) < 0 for score in self.scores.values())
        bar = self.bars.card - (WITHOUT_TEXTURE if self.scores.get("texture") is None else 0)
        return self._lowest <= FIRM or (leaning > 1 and self._second_opinion <= bar)

    @property
    def live(self) -> bool | None:
        """The bar for face alone. False when a cue objects, and None when too little vouches.

        Where nothing could have vouched, a mild objection changes nothing, and is not called a recapture.
        """
        if self.firmly_refused or self._lowest <= OBJECTS:
            return False if self.judges_skin or self.firmly_refused else None
        skin = max(self.scores.get(name) or 0 for name in SKIN_CUES)
        vouched = skin >= VOUCHES or (skin > 0 and self._confirmed)
        return True if vouched and self.total >= self.bars.alone else None

    def passes(self, with_credential: bool) -> bool:
        return not self.firmly_refused if with_credential else self.live is True

    def is_clear(self, with_credential: bool) -> bool:
        """Whether it passes so well that more frames would not change it."""
        ample = self._second_opinion >= CLEAR_SECOND_OPINION and (with_credential or self.total >= CLEAR_TOTAL)
        return ample and self._confirmed and self._lowest > OBJECTS and self.passes(with_credential)

    @property
    def objection(self) -> Reason:
        """The refusal for the cue that objects most."""
        return OBJECTIONS.get(min(self.scores, key=lambda name: self.scores[name] or 0), Reason.NOT_LIVE)

    @property
    def _second_opinion(self) -> float:
        """The total without the networks' approval, which a bright screen can win."""
        return self.total - max(self.scores.get("networks") or 0, 0)

    @property
    def _lowest(self) -> float:
        return min((score or 0 for score in self.scores.values()), default=0)

    @property
    def _confirmed(self) -> bool:
        return any((self.scores.get(name) or 0) >= VOUCHES for name in CONFIRMING_CUES)


def _verdict(score: float) -> Verdict:
    return "vouches" if score >= VOUCHES else "objects" if score <= OBJECTS else "cannot tell"
