"""Folding floods of refusals and faults, so that they cannot fill the disk."""

from collections.abc import Hashable
from dataclasses import dataclass

from appliance.domain.event import Event, EventKind

ALLOWANCE = 10  # Entries of one kind that are logged singly.
FOLD_SECONDS = 60.0  # One more is allowed after each such time, and the rest are logged as one entry as often.


@dataclass
class Run:
    """Events that are alike in their kind, their reason and whom they concern."""

    allowance: float
    seen_at: float
    first_folded: Event | None = None
    folded: int = 0


class RepeatFolder:
    """Decides which events get an entry of their own, and counts the others. Grants and changes always do."""

    def __init__(self) -> None:
        self._runs: dict[Hashable, Run] = {}

    def folds(self, event: Event) -> bool:
        # A refused face has its own measures, and is slowed by the back-off.
        refused_credential = event.granted is False and not (event.measures and event.measures.frames)
        if not (refused_credential or event.kind == EventKind.FAULT):
            return False
        now = event.monotonic
        run = self._runs.setdefault((event.kind, event.reason, event.person, event.claimed), Run(ALLOWANCE, now))
        run.allowance, run.seen_at = min(ALLOWANCE, run.allowance + max(0, now - run.seen_at) / FOLD_SECONDS), now
        if run.allowance >= 1:
            run.allowance -= 1
            return False
        run.first_folded, run.folded = run.first_folded or event, run.folded + 1
        return True

    def due(self, now: float) -> list[Event]:
        """For each run that has been folded for long enough, its first folded event with their number."""
        entries = []
        for key, run in list(self._runs.items()):
            first = run.first_folded
            if first and now - first.monotonic >= FOLD_SECONDS:
                entries.append(first.model_copy(update={"facts": first.facts | {"times": run.folded}}))
                run.first_folded, run.folded = None, 0
            elif not first and now - run.seen_at > ALLOWANCE * FOLD_SECONDS:
                del self._runs[key]
        return entries
