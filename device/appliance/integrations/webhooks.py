"""Posting the log's entries to the owner's addresses, signed as the Standard Webhooks specification says.

Each webhook reads the log at its own pace, so an outage or a restart loses nothing, and the door never waits.
"""

import http.client
import json
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime
from urllib.parse import urlsplit

from standardwebhooks.webhooks import Webhook as Signer

from appliance.app.client import Client
from appliance.app.log.queries import ReadLogAfter
from appliance.app.log.zone import site_zone
from appliance.app.site import Site
from appliance.config.webhooks import WebhookConfig
from appliance.domain import wording
from appliance.domain.actor import DOOR, Actor, Permission
from appliance.domain.errors import ApplianceError
from appliance.domain.event import Event, EventKind, health_event
from appliance.files import write_whole
from appliance.tls import client_context

ANSWER_SECONDS = 10.0
RETRY_SECONDS = (1, 2, 5, 15, 30, 60)  # The last is repeated for as long as it takes.
SETTLE_SECONDS = 0.05  # The door's own events are published a moment before they are logged.
IDLE_SECONDS = 5.0
BATCH = 50
REFUSES_THE_EVENT = (400, 413, 422)  # Sending it again would only hold up those that follow.
READER = Actor(name=DOOR, permissions=frozenset({Permission.VIEW}))


class Webhook:
    """Delivers entries to one address, in order and at least once, from a thread of its own."""

    def __init__(self, name: str, config: WebhookConfig, site: Site, record: Callable[[Event], None]) -> None:
        self.fault: str | None = None
        self._name, self._config, self._site, self._record = name, config, site, record
        self._stopping, self._news = threading.Event(), threading.Event()
        self._place_path = site.home / f"webhook-{name}.sent"
        self._saved = self._sent = self._starting_place()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def hear(self, _: Event) -> None:
        self._news.set()

    def close(self) -> None:
        self._stopping.set()
        self._news.set()
        if self._thread.is_alive():
            self._thread.join(timeout=2)  # The receiver may be stalling.

    def _starting_place(self) -> int:
        """A new webhook gets nothing from before its time."""
        with Client(self._site, READER) as client:
            end = client.send(ReadLogAfter()).reached
        with suppress(OSError, ValueError):
            return max(0, min(end, int(self._place_path.read_text())))
        with suppress(OSError):
            write_whole(self._place_path, str(end).encode())
        return end

    def _run(self) -> None:
        failures = 0
        while not self._stopping.is_set():
            self._news.clear()
            try:
                more, failures = self._deliver_some(), 0
            except (ApplianceError, OSError, ValueError, http.client.HTTPException) as error:
                self._note(str(error) or type(error).__name__)
                self._stopping.wait(RETRY_SECONDS[min(failures, len(RETRY_SECONDS) - 1)])
                more, failures = True, failures + 1
            if not more and self._news.wait(IDLE_SECONDS):
                self._stopping.wait(SETTLE_SECONDS)

    def _deliver_some(self) -> bool:
        """Gives whether there may be more. Entries are read afresh for each try, so an erased name is not sent."""
        with Client(self._site, READER) as client:
            news = client.send(ReadLogAfter(after=self._sent, count=BATCH))
        kinds = self._config.events
        # Its own faults are left out, or each failure would make another entry to fail on.
        wanted = [each for each in news.entries if each.kind in (kinds or EventKind) and each.kind != EventKind.WEBHOOK]
        try:
            for event in wanted:
                if self._stopping.is_set():
                    return False
                self._post(event)
                self._sent = event.sequence or self._sent
            self._sent = news.reached
        finally:
            if wanted and self._sent != self._saved:
                with suppress(OSError):  # Then a restart sends some again.
                    write_whole(self._place_path, str(self._sent).encode())
                    self._saved = self._sent
        return len(news.entries) == BATCH

    def _post(self, event: Event) -> None:
        """It follows no redirect and uses no proxy, so nothing goes anywhere but where the config says."""
        address, body, now = urlsplit(self._config.url), self._body(event), datetime.now(UTC)
        headers = {
            "Content-Type": "application/json",
            "webhook-id": event.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Signer(self._config.secret).sign(event.id, now, body),
        }
        if address.scheme == "https":
            context = client_context(self._config, self._site.home)
            link: http.client.HTTPConnection = http.client.HTTPSConnection(
                address.netloc, timeout=ANSWER_SECONDS, context=context
            )
        else:
            link = http.client.HTTPConnection(address.netloc, timeout=ANSWER_SECONDS)
        with closing(link):
            link.request("POST", f"{address.path or '/'}?{address.query}".removesuffix("?"), body.encode(), headers)
            status = link.getresponse().status
        if status in REFUSES_THE_EVENT:
            self._note(f"the receiver refuses entries with status {status}, so those are not sent again")
        elif status // 100 == 2:
            self._note(None)
        else:
            raise OSError(f"the receiver answers with status {status}")

    def _body(self, event: Event) -> str:
        fields = wording.as_json(event, site_zone(self._site))
        data = {
            key: value for key, value in fields.items() if self._config.send_names or key not in ("person", "claimed")
        }
        return json.dumps({"type": event.kind.value, "timestamp": fields["time"], "data": data})

    def _note(self, fault: str | None) -> None:
        if fault != self.fault and not self._stopping.is_set():
            self.fault = fault
            self._record(health_event(EventKind.WEBHOOK, fault, name=self._name))
