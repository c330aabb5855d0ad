"""A restored head learning from a door's memos. It takes from them only what narrows access."""

from appliance.app.door_orders import Lockdown
from appliance.app.fleet.commands import door_event, locked_down, set_own_lockdown
from appliance.app.fleet.places import id_of, spend_numbers
from appliance.app.fleet.roster import Roster
from appliance.app.fleet.rules import Limits, Rules
from appliance.app.transaction import Transaction
from appliance.domain.event import Event, EventKind, EventReason, FieldChange
from appliance.fleet.effects import narrower
from appliance.fleet.head.applied import Applied
from appliance.fleet.head.directory import Directory
from appliance.fleet.head.memos import Memo, SiteMemo, is_remembered
from appliance.fleet.messages import RULES
from appliance.store.access_record import with_recorded_shots


def is_news(directory: Directory, memo: Memo) -> bool:
    """Whether it tells of something that this head does not remember doing."""
    listing, store = directory.listings.get(memo.number), directory.store
    if memo.entry and listing and listing.person and listing.person.id == memo.entry.id:
        theirs = memo.entry.person(store.database.vault, store.people.salt(memo.number))
        if memo.entry.sealed is None or (theirs and theirs.revision > listing.person.revision):
            return True
    return not is_remembered(store, memo.stamp)


def recall(transaction: Transaction, memo: Memo) -> None:
    store, entry = transaction.store, memo.entry
    if memo.site:
        _recall_site(transaction, memo.site)
    if entry is None:
        return
    if id_of(store.database, memo.number) != entry.id:
        spend_numbers(store.database, memo.number)
        transaction.roll_changed = True
        if entry.sealed:
            lost = f"user {memo.number} was enrolled after the backup, and must be enrolled again"
            transaction.log(Event(kind=EventKind.FLEET, reason=EventReason.LEARNED_FROM_DOOR, message=lost))
    elif (person := store.people.or_placeholder(memo.number)) and entry.sealed is None:
        transaction.remove(person, EventReason.LEARNED_FROM_DOOR)
        store.people.remember_removal(person)
    elif person and not store.people.is_damaged(memo.number):
        later = entry.person(store.database.vault, store.people.salt(memo.number))
        shots = store.faces.count_shots(person.number)
        narrowed = narrower(person, later) if later else person.model_copy(update={"suspended": True})
        narrowed = with_recorded_shots(store, store.bundle, narrowed, entry) if person.spectra else narrowed
        left = store.faces.count_shots(person.number)
        dropped = [FieldChange(field="shots", old=shots, new=left)] * (left != shots)
        transaction.save(person, narrowed, EventKind.CHANGED, *dropped)
        if memo.applied:
            Applied.load(store.database).including(memo.number, *memo.applied).save(store.database)


def _recall_site(transaction: Transaction, later: SiteMemo) -> None:
    database, state = transaction.store.database, transaction.state
    roster = Roster.load(database)
    for door in roster.doors:
        if door.id in later.removed:
            transaction.log(door_event("removed", door.name))
    roster.without(set(later.removed)).save(database)
    for name in sorted(set(later.locked_down) - locked_down(state)):
        set_own_lockdown(transaction, name, True)
    if later.lockdown and not state.lockdown.everywhere:
        Lockdown(on=True).run(transaction)
    Applied.load(database).including(RULES, *later.applied).save(database)
    known = Limits.load(database)
    if (limits := known.with_later(Rules.of(state.config), later.rules)) != known:
        limits.save(database)
        # It is by this event that the head's service and the access record learn of the change.
        transaction.log(Event(kind=EventKind.FLEET, state="narrower rules", reason=EventReason.LEARNED_FROM_DOOR))
