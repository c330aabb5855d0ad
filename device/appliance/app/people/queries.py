"""Listing and finding people."""

from appliance.app.request import Query
from appliance.app.state import SiteState
from appliance.domain.actor import Permission
from appliance.domain.person import Person


class ListPeople(Query[list[Person]]):
    """Everyone who is enrolled or has a pass, by user number."""

    action = "people.list"
    permission = Permission.VIEW

    def run(self, state: SiteState) -> list[Person]:
        return list(state.store.people)


class ListDamaged(Query[list[int]]):
    """The user numbers of those whom `ListPeople` leaves out, since their records cannot be read."""

    action = "people.damaged"
    permission = Permission.VIEW

    def run(self, state: SiteState) -> list[int]:
        return list(filter(state.store.people.is_damaged, state.store.people.numbers()))


class FindPerson(Query[Person]):
    """The one person whom a name, a staff ID, a user number or an id fits. Fitting several is an error."""

    action = "people.find"
    permission = Permission.VIEW

    reference: str
    damaged_too: bool = False  # Someone whose record is damaged then comes as a placeholder.

    def run(self, state: SiteState) -> Person:
        return state.store.people.find(self.reference, self.damaged_too)
