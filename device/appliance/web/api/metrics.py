"""Metrics for Prometheus. They name nobody."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from flask import Response, current_app
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily

from appliance.app.client import Client
from appliance.app.door_orders import GetStatus
from appliance.app.fleet.orders import running_doors
from appliance.app.fleet.running_head import DoorHealth
from appliance.app.log.queries import ReadLogAfter
from appliance.app.people.search import SearchPeople
from appliance.app.running_door import Status
from appliance.domain.actor import Permission
from appliance.domain.event import Event, code_of
from appliance.domain.kinds import ALARMS
from appliance.web.api.routing import operation
from appliance.web.context import client

MOST_PAGES = 3  # Of the log, for one scrape. The rest is counted at the next.
DECISION_SECONDS = (0.05, 0.1, 0.2, 0.5, 1, 2, 5)
OF_OTHER_DOORS: tuple[tuple[str, str, Callable[[DoorHealth], int]], ...] = (
    ("fleet_door_connected", "Whether the head hears this door.", lambda door: door.link == "connected"),
    ("fleet_door_confirmed", "Whether it has confirmed every change.", lambda door: door.confirmed),
    ("fleet_door_problems", "Its alarms and faults, as last heard.", lambda door: len(door.problems)),
)


@dataclass(frozen=True)
class Gauges:
    """The door as it is at one scrape."""

    status: Status
    people: int
    doors: list[DoorHealth]  # At a head, the others.

    def collect(self) -> Iterator[GaugeMetricFamily]:
        now = self.status
        yield GaugeMetricFamily("door_released", "Whether the lock is released.", now.lock == "released")
        yield GaugeMetricFamily("door_lockdown", "Whether the door is in lockdown.", now.door == "lockdown")
        yield GaugeMetricFamily("door_clock_trusted", "Whether dates and hours can be judged.", now.clock_trusted)
        yield GaugeMetricFamily("door_people", "People and visitors.", self.people)
        if now.contact:
            yield GaugeMetricFamily("door_open", "Whether the door's contact is open.", now.contact == "open")
        if now.backup.age_seconds is not None:
            yield GaugeMetricFamily("door_backup_age_seconds", "Of the newest automatic one.", now.backup.age_seconds)
        alarms = GaugeMetricFamily("door_alarm", "Whether this alarm stands.", labels=["alarm"])
        for alarm in ALARMS:
            alarms.add_metric([alarm], alarm in now.alarms)
        parts = GaugeMetricFamily("door_part_ready", "Whether this camera or link works.", labels=["part"])
        for part, state in now.parts.items():
            parts.add_metric([part], state == "ready")
        yield from (alarms, parts)
        for name, meaning, measure in OF_OTHER_DOORS if self.doors else ():
            family = GaugeMetricFamily(name, meaning, labels=["door"])
            for door in self.doors:
                family.add_metric([door.name], measure(door))
            yield family


class LogCounters:
    """Counts what has been logged since the first scrape, so it costs nothing where nobody scrapes."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self._events = Counter("door_events", "Entries in the log.", ["door", "event"], registry=registry)
        self._decisions = Counter("door_decisions", "Decisions.", ["door", "outcome", "code"], registry=registry)
        self._seconds = Histogram(
            "door_decision_seconds", "Time taken to decide on a face.", buckets=DECISION_SECONDS, registry=registry
        )
        self._unread, self._lock = ReadLogAfter(), threading.Lock()

    def catch_up(self, reader: Client) -> None:
        with self._lock:
            for _ in range(MOST_PAGES):
                news = reader.send(self._unread)
                self._unread = news.following
                for event in news.entries:
                    self._count(event)

    def _count(self, event: Event) -> None:
        times = folded if isinstance(folded := event.facts.get("times"), int) else 1
        self._events.labels(event.door, event.kind.value).inc(times)
        if event.granted is not None and event.reason:
            outcome = "granted" if event.granted else "denied"
            self._decisions.labels(event.door, outcome, code_of(event.reason)).inc(times)
        if event.measures and event.measures.frames:
            self._seconds.observe(event.measures.ms / 1000)


@operation("GET", "/metrics", Permission.VIEW, media="text/plain")
def get_metrics() -> Response:
    """The door's state and its counts of events, for Prometheus."""
    counters: LogCounters = current_app.extensions.setdefault("counters", LogCounters())
    counters.catch_up(client())
    doors = [each for each in running_doors(client()) if each.link != "invited"]
    gauges = Gauges(client().send(GetStatus()), client().send(SearchPeople(limit=1)).count, doors)
    return Response(generate_latest(gauges) + generate_latest(counters.registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)
