"""From a decision to the event that tells of it."""

from appliance.access.decision import Decision
from appliance.app.transaction import named
from appliance.domain.event import Event, EventKind, Measures


def decision_event(decision: Decision, source: str, attempt: str | None = None) -> Event:
    return Event(
        kind=EventKind.DECISION,
        attempt=attempt,
        source=source,
        granted=decision.granted,
        reason=decision.reason,
        person=decision.person and named(decision.person),
        claimed=decision.claimed and named(decision.claimed),
        nearest=None if decision.person else decision.nearest,
        measures=Measures(
            score=None if decision.score is None else round(decision.score, 4),
            scores={expert: round(score, 4) for expert, score in decision.scores.items()},
            live=decision.live,
            cues=dict(decision.cues),
            frames=decision.frames,
            ms=round(decision.ms, 1),
        ),
    )
