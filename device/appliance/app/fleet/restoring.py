"""What a restore must also do at a head or a joined door."""

from appliance.app.fleet.commands import door_event
from appliance.app.fleet.notes import write_note
from appliance.app.fleet.roster import Roster
from appliance.app.state import ROLE
from appliance.domain.event import EventReason, fault_event
from appliance.store.merge import Merge, readable
from appliance.store.store import Store


def after_restore(store: Store, merge: Merge, actor: str) -> list[str]:
    """Gives notes for the owner."""
    if store.database.setting(ROLE) == "door":
        if not merge.log_kept:  # The head cannot tell, if it had read no further than the backup goes.
            lost = "this door's log was restored; what followed the backup is lost, unless the head had read it"
            store.log.add(fault_event(EventReason.LOG_GAP, lost))
        return []
    if merge.unconfirmed:  # Their records may lack the effects of the doors' events, which must then be applied again.
        write_note(store.database, "applied", None)
    return _withdraw_codes(store, actor) if merge.backup_later or not merge.settings_known else []


def _withdraw_codes(store: Store, actor: str) -> list[str]:
    """One may have been used since the backup, and would give a second board the same key."""
    if (roster := readable(lambda: Roster.load(store.database))) is None:
        return []
    invited = [each for each in roster.doors if not each.joined]
    # They do not count as removed, so that a later backup can still bring them back as joined.
    roster.model_copy(update={"doors": tuple(each for each in roster.doors if each.joined)}).save(store.database)
    for door in invited:
        store.log.add(door_event("code withdrawn", door.name).model_copy(update={"actor": actor}))
    return [
        f"The code for {door.name} is withdrawn, since it may have been used. A board that joined with it still "
        "admits its people: give it a new code."
        for door in invited
    ]
