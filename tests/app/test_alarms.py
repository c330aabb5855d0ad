"""Past alarms, and acknowledging them."""

import pytest

from appliance.app.alarms.past import AcknowledgeAlarms, ListAlarms
from appliance.domain.errors import ApplianceError
from appliance.domain.event import Event, EventKind, EventReason, health_event


def happen(site, *events):
    with site.folder.store() as store:
        for event in events:
            store.log.add(event)


def force(site):
    happen(site, *(Event(kind=EventKind.ALARM, state=state, reason=EventReason.FORCED) for state in ("on", "off")))


def listed(site):
    return [(each.name, each.count, each.message) for each in site.send(ListAlarms())]


def test_alarms_stay_until_acknowledged_and_one_that_was_not_seen_stays_on(office):
    assert listed(office) == []
    force(office)
    happen(office, health_event(EventKind.SENSOR, "dark"), health_event(EventKind.VISION, "unplugged"))
    happen(office, health_event(EventKind.VISION, None))
    force(office)
    assert listed(office) == [("forced", 2, None), ("camera fault", 2, "unplugged")]
    seen = office.send(ListAlarms())[0].sequence
    force(office)
    office.send(AcknowledgeAlarms(through=seen))
    office.send(AcknowledgeAlarms(through=1))  # From an older page.
    assert listed(office) == [("forced", 1, None)]
    with pytest.raises(ApplianceError, match="no entry"):
        office.send(AcknowledgeAlarms(through=10**30))
    assert [each["actor"] for each in office.json("log", "--event", "acknowledged")] == ["a test"]
