"""Reading a door's log for its head. The log itself is the queue, so nothing is lost however long the head is away."""

import json
from typing import Any

from appliance.app.fleet.places import id_of
from appliance.domain.event import Event, code_of
from appliance.fleet.messages import SENT, Cursor, LogEntry, LogPage
from appliance.store.store import Store

PAGE = 50  # The head's own cards wait while it takes a page.
PAGE_BYTES = 400_000


def own_events(store: Store, condition: str, after: int, most: int = -1) -> list[Event]:
    query = f"SELECT sequence FROM log WHERE {condition} AND sequence > ? ORDER BY 1 LIMIT ?"
    return list(store.log.read([each for (each,) in store.database.run(query, [after, most])], str))


def next_page(store: Store, after: Cursor, joined_at: int) -> LogPage:
    with store.database.reading():
        end, named = store.log.end, _id_at(store, after.sequence)
        went_back = after.sequence > end or bool(named and after.id and named != after.id)
        entries, size = [], 0
        for event in own_events(store, "1", 0 if went_back else after.sequence, PAGE):
            entries.append(_entry(store, event, joined_at))
            if (size := size + len(entries[-1].model_dump_json())) > PAGE_BYTES:
                break
    return LogPage(went_back=went_back, entries=tuple(entries), end=end)


def _entry(store: Store, event: Event, joined_at: int) -> LogEntry:
    sequence, nearest = event.sequence or 0, event.nearest
    numbers: dict[Any, int | None] = {"nearest": nearest}
    numbers |= {key: who.number for key, who in (("person", event.person), ("claimed", event.claimed)) if who}
    fields = event.model_dump(include=SENT) | {"reason": event.reason and code_of(event.reason)}
    return LogEntry(
        sequence=sequence,
        id=_id_at(store, sequence)[:64],  # A damaged entry is read as a new event each time.
        event=json.dumps(fields),
        people={key: identity for key, each in numbers.items() if each and (identity := id_of(store.database, each))},
        history=sequence <= joined_at,
    )


def _id_at(store: Store, sequence: int) -> str:
    return str(store.database.value("SELECT id FROM log WHERE sequence = ?", [sequence]) or "")
