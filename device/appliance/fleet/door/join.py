"""A site's conversation with its head when it joins."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from nats.aio.client import Client as Connection
from nats.errors import ConnectionClosedError, NoRespondersError

from appliance.app.client import Client
from appliance.app.fleet.address import Subjects
from appliance.app.fleet.code import Code
from appliance.app.fleet.joining import Belongings, GetBelongings, GetFaceToBring, JoinFleet
from appliance.app.fleet.membership import Membership
from appliance.domain.errors import ApplianceError, Conflict, Forbidden, Unavailable
from appliance.domain.person import Person
from appliance.fleet.channel import Channel, parsed
from appliance.fleet.connection import LINK_ERRORS, ask, cause_of, connect, disconnect
from appliance.fleet.messages import Bring, Enter, Knock, Message, Newcomer, OldBoard, Verdict, Welcome

Answer = TypeVar("Answer", bound=Message)
PATIENCE_SECONDS = 6.0  # The broker may be just starting, or reading the new login.
ANSWER_SECONDS = 60.0
BATCH, BATCH_BYTES = 20, 900_000


@dataclass
class Outcome:
    """What joining has done, or with `joined` False would do."""

    name: str = ""
    everyone: bool = False
    joined: bool = False
    brought: int = 0
    leaves: str | None = None  # The name of the other door that this site has been until now.
    old_board: OldBoard | None = None
    conflicts: list[tuple[Person, str]] = field(default_factory=list)
    renumbered: list[tuple[Person, int]] = field(default_factory=list)  # Those with a PIN and a new user number.


def join(client: Client, code: Code, confirmed: bool) -> Outcome:
    """Unless `confirmed`, nothing changes if anyone here clashes with the head's people, or this is another door."""
    own = client.send(GetBelongings())
    if own.membership and own.membership.door == code.door:
        raise Conflict(f"this code has been used: this site has joined with it, as {own.membership.name}")
    try:
        return asyncio.run(_Conversation(client, code, own).run(confirmed))
    except LINK_ERRORS as error:
        raise Unavailable(f"the link to the head failed ({cause_of(error)}); give the same code again") from error


class _Conversation:
    def __init__(self, client: Client, code: Code, own: Belongings) -> None:
        self._client, self._code, self._own = client, code, own
        self._channel, self._subjects = Channel(code.key), Subjects(code.fleet, code.door)
        self._broker = code.broker.moved_to(client.site.config().fleet.servers)
        # A door that comes back to its own head has only that head's people.
        self._people = [] if own.membership and own.membership.fleet == code.fleet else own.people

    async def run(self, confirmed: bool) -> Outcome:
        link, verdict = await self._reach()
        try:
            outcome, claim = Outcome(verdict.name, verdict.everyone), self._own.claim
            was = self._own.membership
            if was and not was.removed and (was.fleet, was.name) != (self._code.fleet, verdict.name):
                outcome.leaves = was.name
            conflicts: dict[str, str] = {}
            for batch in self._batches():
                conflicts |= (await self._ask(link, Knock(claim=claim, people=batch), Verdict)).conflicts
            numbers: dict[str, int] = {}
            if confirmed or not (conflicts or outcome.leaves):
                for batch in self._batches():
                    verdict = await self._ask(link, Bring(claim=claim, rules=self._own.rules, people=batch), Verdict)
                    conflicts, numbers = conflicts | verdict.conflicts, numbers | verdict.numbers
                welcome = await self._ask(link, Enter(claim=claim, was=was.door if was else None), Welcome)
                self._store(welcome, numbers)
                outcome.joined, outcome.old_board = True, welcome.old_board
        finally:
            await disconnect(link)
        brought = [each for each in self._people if each.id in numbers.keys() - conflicts.keys()]
        outcome.brought = len(brought)
        outcome.conflicts = [(each, conflicts[each.id]) for each in self._people if each.id in conflicts]
        outcome.renumbered = [
            (each, numbers[each.id]) for each in brought if each.pin and numbers[each.id] != each.number
        ]
        return outcome

    async def _reach(self) -> tuple[Connection, Verdict]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            link = None
            try:
                link = await connect(self._broker, self._code.login)
                return link, await self._ask(link, Knock(claim=self._own.claim), Verdict)
            except (Forbidden, Unavailable, NoRespondersError, ConnectionClosedError) as error:
                if link:
                    await disconnect(link)
                if link and isinstance(error, ApplianceError):  # The head's own answer.
                    raise
                if time.monotonic() > deadline:
                    raise _unreachable(error) from error
            await asyncio.sleep(0.2)

    async def _ask(self, link: Connection, question: Message, kind: type[Answer]) -> Answer:
        return parsed(kind, await ask(link, self._subjects.joining, self._channel, question, ANSWER_SECONDS))

    def _batches(self) -> Iterator[tuple[Newcomer, ...]]:
        batch: list[Newcomer] = []
        size = len(self._own.rules.model_dump_json())
        room = BATCH_BYTES - size
        for person in self._people:
            face = self._client.send(GetFaceToBring(user=person.number)) if person.spectra else None
            size = len((newcomer := Newcomer(person=person, face=face)).model_dump_json())
            if batch and (len(batch) == BATCH or size > room):
                yield tuple(batch)
                batch, room = [], BATCH_BYTES - len(self._own.rules.model_dump_json())
            batch.append(newcomer)
            room -= size
        if batch:
            yield tuple(batch)

    def _store(self, welcome: Welcome, numbers: dict[str, int]) -> None:
        code = self._code
        membership = Membership(
            fleet=code.fleet,
            door=code.door,
            name=welcome.name,
            broker=code.broker,
            login=welcome.login,
            key=welcome.key,
        )
        self._client.send(JoinFleet(membership=membership, numbers=numbers, changes=self._own.changes))


def _unreachable(error: Exception) -> Exception:
    if isinstance(error, Forbidden):
        return Forbidden(f"{error}: the code has expired or been withdrawn, or the cluster lacks the new logins")
    cause = "the broker answers, and the head does not" if isinstance(error, NoRespondersError) else error
    return Unavailable(f"{cause}; is the head's daemon running?")
