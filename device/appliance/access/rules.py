"""Whether someone who has proved who they are may enter now."""

from datetime import datetime

from appliance.config.door import DoorSections
from appliance.domain.person import Person
from appliance.domain.reasons import Reason
from appliance.domain.when import has_begun, has_ended


def objection(config: DoorSections, person: Person, shown: Reason, local: datetime | None) -> Reason | None:
    """`shown` is the grant that they would get. `local` is None while the clock is not trusted."""
    if person.suspended:
        return Reason.SUSPENDED
    if person.valid_from or person.valid_until:
        if local is None:
            return Reason.CLOCK_UNTRUSTED
        if person.valid_from and not has_begun(person.valid_from, local):
            return Reason.NOT_YET_VALID
        if person.valid_until and has_ended(person.valid_until, local):
            return Reason.EXPIRED
    schedules = [config.groups[group].schedule for group in person.groups if group in config.groups]
    if person.groups and not schedules:
        return Reason.NO_GROUP
    if schedules and not any(config.is_open(schedule, local) for schedule in schedules):
        return Reason.OUT_OF_HOURS if local else Reason.CLOCK_UNTRUSTED
    if shown == Reason.FACE and not config.is_open(config.door.face_alone, local):
        return Reason.NEEDS_CREDENTIAL_NOW if local else Reason.CLOCK_UNTRUSTED
    if shown == Reason.CREDENTIAL and not config.is_open(config.door.credential_alone, local):
        return Reason.NEEDS_FACE_NOW if local else Reason.CLOCK_UNTRUSTED
    return None
