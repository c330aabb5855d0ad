"""A large site for benchmarks: 10,000 people, and a million events as several doors would log them."""

import random
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from appliance.app.site import Site
from appliance.domain.credential import IssuedCard
from appliance.domain.event import Event, EventKind, EventReason, FieldChange, Measures, Named
from appliance.domain.person import Consent, Person
from appliance.domain.reasons import Reason
from appliance.store.store import Store

DAY = 86400
BATCH = 1000
FIRST_CARD = 1_000_000  # Someone's card is this plus their user number.
DOORS = {"door": 60, "warehouse": 25, "lab": 14.9, "roof": 0.1}  # With their shares of the attempts.
ACTORS = ("operator ada", "operator ben", "token hr", "root")
GROUPS = ("staff", "cleaners", "Küche")
GIVEN = "Ada Ben Chloé Dmitri Émile Fatima Grace Hiro Inès José Kwame Léa Mei Noor Olu Priya Søren Tom Wei Zoë"
FAMILY = "Adeyemi Brown Chen Dubois García Haddad Ivanov Kowalski Müller Nguyen Okafor O'Neill Patel Rossi Smith"
REFUSALS = (Reason.NOT_RECOGNISED, Reason.UNKNOWN_CARD, Reason.OUT_OF_HOURS, Reason.NOT_LIVE, Reason.WRONG_FACE)


def seed_large_site(home: Path, people: int = 10_000, events: int = 1_000_000, days: int = 365) -> None:
    """Fill a new site, whose daemon is stopped. The events end now, and their chain passes `log --check`.

    Everyone has a card and no face. One entry in a hundred from another door is logged up to a day late.
    """
    chance = random.Random(0)
    start = time.time() - days * DAY
    with Site(home).store() as store, store.database.transaction():
        store.database.run("PRAGMA cache_size = -300000")
        numbers = [_enrol(store, chance, start) for _ in range(people)]
        logged = people
        while logged < events:
            batch: list[Event] = []
            while len(batch) < min(BATCH, events - logged):
                batch += _happening(chance, numbers, start + days * DAY * (logged + len(batch)) / events)
            store.log.add_all(batch)
            logged += len(batch)
        store.usage.advance(0)  # As the daemon would have, hour by hour.


def _enrol(store: Store, chance: random.Random, when: float) -> int:
    identity, number = store.people.reserve()
    person = Person(
        id=identity,
        number=number,
        revision=1,
        name=f"{chance.choice(GIVEN.split())} {'-'.join(chance.sample(FAMILY.split(), 2))}",
        staff_id=f"E{number:05}",
        factors="credential",
        consents=(Consent(text="made up for a benchmark", time=when),),
        cards=(IssuedCard(number=str(FIRST_CARD + number)),),
        suspended=number % 50 == 0,
    )
    store.people.save(person)
    marks = {"name": person.name, "staff_id": f"E{number}", "cards": person.cards[0].number}
    changes = [FieldChange(field=key, old=None, new=store.people.fingerprint(number, marks[key])) for key in marks]
    changes += [FieldChange(field="factors", old=None, new=person.factors), _regrouped(chance)]
    named = Named(number=number, name="")
    store.log.add(Event(kind=EventKind.ENROLLED, time=when, actor="token hr", person=named, changes=tuple(changes)))
    return number


def _happening(chance: random.Random, numbers: list[int], when: float) -> Iterator[Event]:
    """Mostly a grant with the lock's two moves, and now and then a refusal, a change, a login or a fault."""
    (door,) = chance.choices(list(DOORS), list(DOORS.values()))
    when -= chance.uniform(0, DAY) if door != "door" and chance.random() < 0.01 else 0
    person, luck = Named(number=chance.choice(numbers), name=""), chance.random()
    attempt = str(uuid.UUID(int=chance.getrandbits(128), version=4))
    score = round(chance.uniform(0.5, 0.9), 4)
    cues = {"networks": "vouches", "motion": chance.choice(("vouches", "cannot tell")), "scene": "cannot tell"}
    measures = Measures(score=score, scores={"sface": score}, live=True, cues=cues, frames=3, ms=150)
    decision = Event(kind=EventKind.DECISION, time=when, door=door, attempt=attempt, measures=measures)
    if luck < 0.85:
        reason, claimed = (Reason.FACE, None) if luck < 0.5 else (Reason.CREDENTIAL_AND_FACE, person)
        yield decision.model_copy(update={"granted": True, "reason": reason, "person": person, "claimed": claimed})
        yield Event(
            kind=EventKind.LOCK, time=when, door=door, attempt=attempt, state="released", reason=EventReason.GRANT
        )
        yield Event(kind=EventKind.LOCK, time=when + 3, door=door, state="locked")
    elif luck < 0.96:
        reason = chance.choice(REFUSALS)
        whom = {Reason.OUT_OF_HOURS: {"person": person}, Reason.WRONG_FACE: {"claimed": person}}
        yield decision.model_copy(
            update={"granted": False, "reason": reason, **whom.get(reason, {"nearest": person.number})}
        )
    elif luck < 0.98:
        changes = (_regrouped(chance), FieldChange(field="cards", old=[], new=[f"#{chance.getrandbits(24):06x}"]))
        yield Event(kind=EventKind.CHANGED, time=when, actor=chance.choice(ACTORS), person=person, changes=changes)
    elif luck < 0.99:
        yield Event(kind=EventKind.LOGIN, time=when, actor=chance.choice(ACTORS[:2]), state="logged in")
    elif luck < 0.995:
        yield Event(kind=EventKind.ALARM, time=when, door=door, state="on", reason=EventReason.HELD_OPEN)
    else:
        message = f"the camera gave no picture for {chance.randrange(5, 900)} s"
        yield Event(
            kind=EventKind.VISION, time=when, door=door, state="fault", reason=EventReason.PART_FAILED, message=message
        )


def _regrouped(chance: random.Random) -> FieldChange:
    return FieldChange(field="groups", old=None, new=[chance.choice(GROUPS)])
