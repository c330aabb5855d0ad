"""Connecting to the broker, and questions with their answers."""

import asyncio
import logging
import os
import random
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress

from nats import errors
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription

from appliance.app.control import DONE, FAILED, Failure
from appliance.app.fleet.address import Broker, Login, Route
from appliance.domain.errors import ERROR_KINDS, ApplianceError, Forbidden, Unavailable
from appliance.fleet.channel import Channel, Forged, Unreadable, parsed
from appliance.fleet.messages import Message, Question
from appliance.tls import fingerprint_of

CONNECT_SECONDS = 3
PING_SECONDS = 4  # A link counts as cut after two pings without an answer.
ANSWER_SECONDS = 10.0
LINK_ERRORS = (errors.Error, OSError)  # Timeouts are among them.
Answerer = Callable[[Question], Awaitable[Message | bytes]]

# Early releases of Python 3.11 warn of the first whenever a link closes, and nats-py leaves the second after a cut.
HARMLESS = ("eof_received", "Subscription._wait_for_msgs")
logging.getLogger("asyncio").addFilter(lambda record: not any(each in str(record.msg) for each in HARMLESS))


async def connect(broker: Broker, login: Login | None) -> Client:
    """To any one of its servers. A lost link stays closed, since each side must then start afresh."""
    failure: ApplianceError = Unavailable("no server is named")
    causes: list[Exception] = []

    async def note(error: Exception) -> None:
        """Later errors also end the call or the link that they concern, and are reported from there."""
        causes[:] = [error]

    for server in random.sample(broker.servers, len(broker.servers)):
        client = Client()
        try:
            await client.connect(
                f"nats://{server}",
                user=login.user if login else None,
                password=login.password if login else None,
                tls=_tls(broker) if broker.tls else None,
                allow_reconnect=False,
                max_reconnect_attempts=1,  # With 0 it would try for ever.
                reconnect_time_wait=0,
                connect_timeout=CONNECT_SECONDS,
                ping_interval=PING_SECONDS,
                error_cb=note,
            )
        except LINK_ERRORS as error:
            await disconnect(client)
            if "authorization" in str(error).lower():
                failure = Forbidden(f"the broker at {server} refuses this login")
            elif not isinstance(failure, Forbidden):
                failure = Unavailable(f"no broker answers at {server}: {cause_of(causes.pop() if causes else error)}")
        else:
            return client
    raise failure


async def disconnect(client: Client) -> None:
    with suppress(*LINK_ERRORS):
        await asyncio.wait_for(client.close(), 1)


def cause_of(error: Exception) -> str:
    if isinstance(error, ssl.SSLError):
        return getattr(error, "verify_message", None) or str(error.args[-1])
    if isinstance(error, OSError) and error.errno:
        return (os.strerror(error.errno) if error.errno > 0 else str(error.strerror)).lower()
    return str(error).removeprefix("nats: ") or "timeout"


async def ask(client: Client, route: Route, channel: Channel, body: Message, seconds: float = ANSWER_SECONDS) -> bytes:
    """The answer comes on a subject of the door's own. The server's `allow_responses` would lapse at each reload."""
    question = Question.model_validate({"id": os.urandom(12).hex(), "body": body})
    inbox = await client.subscribe(f"{route.answers}.{question.id}")
    try:
        await client.publish(route.questions, channel.seal("question", question), inbox.subject)
        reply = await _next_message(inbox, seconds)
    finally:
        with suppress(*LINK_ERRORS):
            await inbox.unsubscribe()
    if not reply.data:  # The server's own word that nobody listens.
        raise errors.NoRespondersError
    with suppress(Forged):
        raise Unreadable(channel.unseal("not understood", reply.data).decode(errors="replace")[:300])
    outcome, _, content = channel.unseal(f"answer {question.id}", reply.data).partition(b"\n")
    if outcome != DONE:
        failure = parsed(Failure, content)
        raise ERROR_KINDS.get(failure.kind, Unavailable)(failure.message[:1000])
    return content


async def _next_message(inbox: Subscription, seconds: float) -> Msg:
    """A moment at a time, since nats-py may tell of a closed link only when the wait ends."""
    async with asyncio.timeout(seconds):
        while True:
            with suppress(errors.TimeoutError):
                return await inbox.next_msg(0.5)


async def answer(client: Client, asked: Msg, channel: Channel, answerer: Answerer) -> None:
    """A forged question gets no answer."""
    try:
        question = channel.open("question", asked.data, Question)
    except Forged:
        return
    except Unreadable:
        reply = channel.seal("not understood", b"the other side is of another release; give both the same")
    else:
        try:
            found = await answerer(question)
            content = DONE + b"\n" + (found if isinstance(found, bytes) else found.model_dump_json().encode())
            if len(content) + 100 > client.max_payload:
                raise Unavailable(f"the answer has {len(content)} bytes; raise max_payload on the broker")
        except Exception as error:  # The asker should not wait in vain.
            failure = error if isinstance(error, ApplianceError) else Unavailable(f"it failed on this: {error!r}")
            content = FAILED + b"\n" + Failure.of(failure).model_dump_json(exclude={"cure"}).encode()
        reply = channel.seal(f"answer {question.id}", content)
    with suppress(*LINK_ERRORS):
        await client.publish(asked.reply, reply)


def _tls(broker: Broker) -> ssl.SSLContext:
    if not broker.fingerprint:
        context = ssl.create_default_context(cadata=broker.authority)
        context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    class Pinned(ssl.SSLObject):
        """Sends nothing to a server with any other certificate. Its dates do not count, since clocks may be wrong."""

        def do_handshake(self) -> None:
            super().do_handshake()
            if fingerprint_of(self.getpeercert(binary_form=True) or b"") != broker.fingerprint:
                raise ssl.SSLError("its certificate is not the head's")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode, context.sslobject_class = False, ssl.CERT_NONE, Pinned
    return context
