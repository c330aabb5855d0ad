"""What has been taken away at a site, and so must not come back by accident."""

from appliance.app.request import Query
from appliance.app.state import SiteState
from appliance.domain.actor import Permission
from appliance.domain.credential import card_key
from appliance.domain.person import Person
from appliance.domain.when import exact
from appliance.store.store import Store


class Withdrawn:
    """Knows who was removed, and from the log what each person once had."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def was_removed(self, name: str, staff_id: str | None) -> bool:
        return self._store.people.was_removed(name, staff_id)

    def regained(self, before: Person, after: Person) -> set[str]:
        """The columns in which `after` has something that `before` has not, and had earlier."""

        def cards(person: Person) -> set[object]:
            return {self._store.people.fingerprint(person.number, card_key(card)) for card in person.valid_cards}

        # By the log's name for each field: its column, and the values in question.
        gained: dict[str, tuple[str, set[object]]] = {
            "cards": ("card", cards(after) - cards(before)),
            "groups": ("group", {group for group in after.groups if group not in before.groups}),
            "valid_from": ("from", {exact(after.valid_from)} if after.valid_from else set()),
            "valid_until": ("until", {exact(after.valid_until)} if after.valid_until else set()),
            "factors": ("factors", {after.factors}),
            "extended": ("extended", {after.extended}),
        }
        regained = {"suspended"} if before.suspended and not after.suspended else set()
        for field, old in self._store.log.earlier_values(before.number):
            if field in gained and not gained[field][1].isdisjoint(old if isinstance(old, list) else [old]):
                regained.add(gained[field][0])
        return regained


class GetWithdrawn(Query[Withdrawn]):
    """For the check of an import."""

    action = "people.withdrawn"
    permission = Permission.MANAGE_PEOPLE

    def run(self, state: SiteState) -> Withdrawn:
        return Withdrawn(state.store)
