"""How an attempt ended."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from appliance.domain.person import Person
from appliance.domain.reasons import Reason

GRANTS = (Reason.FACE, Reason.CREDENTIAL_AND_FACE, Reason.CREDENTIAL)


@dataclass(frozen=True)
class Decision:
    """A grant or a refusal, with its reason and what it rested on."""

    reason: Reason
    person: Person | None = None  # Whom the matcher or the credential accepts, granted or not.
    claimed: Person | None = None  # Whose card or PIN was given.
    nearest: int | None = None  # The user number of the best match, accepted or not.
    score: float | None = None
    scores: Mapping[str, float] = field(default_factory=dict)
    live: bool | None = None
    cues: Mapping[str, str] = field(default_factory=dict)  # Each liveness cue's verdict, by its name.
    frames: int = 0
    ms: float = 0.0
    track: int | None = None  # Of the face that was judged.

    @property
    def granted(self) -> bool:
        return self.reason in GRANTS and self.person is not None
