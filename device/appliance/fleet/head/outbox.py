"""A door's stream on the broker, which keeps the newest delivery for each person until the door has taken it."""

import asyncio
import json
from collections.abc import Callable, Container, Mapping
from contextlib import suppress

from nats.aio.client import Client
from nats.js.api import AckPolicy, ConsumerConfig, StreamConfig
from nats.js.errors import APIError

from appliance.app.fleet.address import Subjects
from appliance.fleet.connection import LINK_ERRORS

ELECTION_SECONDS = 10.0  # A cluster may have to choose a leader before it answers.
API_SECONDS = 3.0
REPLICAS = 3


class Outbox:
    """Each session has a stream of its own. If that is lost, the next session fills another.

    The head makes the consumer too, so a door needs no right to JetStream's API.
    """

    def __init__(self, client: Client, subjects: Subjects, session: str, clustered: bool) -> None:
        self._jetstream, self._subjects = (
            client.jetstream(timeout=ELECTION_SECONDS if clustered else API_SECONDS),
            subjects,
        )
        self._replicas = REPLICAS if clustered else 1
        self.name = f"{stream_prefix(subjects.fleet)}{subjects.door}_{session}"
        self._subject = f"fleet.{subjects.fleet}.outbox.{subjects.door}.{session}"

    async def create(self) -> None:
        stream = StreamConfig(name=self.name, subjects=[f"{self._subject}.*"], max_msgs_per_subject=1)
        try:
            await self._jetstream.add_stream(stream.evolve(num_replicas=self._replicas))
        except APIError:  # Fewer servers are up.
            await self._jetstream.add_stream(stream)
        # A door's report is the acknowledgement, since only that says that a delivery is in force.
        consumer = ConsumerConfig(
            durable_name="door", deliver_subject=self._subjects.down("records"), ack_policy=AckPolicy.NONE
        )
        await self._jetstream.add_consumer(self.name, consumer)

    async def put(self, deliveries: Mapping[int, bytes]) -> None:
        """In this order, and without waiting for each in turn."""
        sends = [
            self._jetstream.publish(f"{self._subject}.{number}", each, API_SECONDS)
            for number, each in deliveries.items()
        ]
        for outcome in await asyncio.gather(*sends, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome

    async def purge(self) -> None:
        """This deletes the stream's files, in which a replaced message would otherwise stay."""
        await self._jetstream.purge_stream(self.name)


def stream_prefix(fleet: str) -> str:
    return f"fleet_{fleet}_"


async def delete_streams(client: Client, fleet: str, in_use: Callable[[], Container[str]]) -> None:
    """This fleet's, of sessions that have ended. One on a server that is down goes when that is back."""
    jetstream, names = client.jetstream(timeout=API_SECONDS), list[str]()
    while page := await _stream_names(client, len(names)):
        names += page
    for name in names:
        if name.startswith(stream_prefix(fleet)) and name not in in_use():
            with suppress(*LINK_ERRORS):
                await jetstream.delete_stream(name)


async def _stream_names(client: Client, offset: int) -> list[str]:
    reply = await client.request("$JS.API.STREAM.NAMES", json.dumps({"offset": offset}).encode(), API_SECONDS)
    return list(json.loads(reply.data).get("streams") or ())
