"""Listing and finding people."""

from pydantic import Field

from appliance.app.people.search import PeopleFilter
from appliance.app.request import Query
from appliance.app.state import SiteState
from appliance.domain.actor import Permission
from appliance.domain.errors import NotFound
from appliance.domain.person import USER_NUMBER, Person
from appliance.store.people_index import IndexEntry


class ListPeople(Query[list[Person]], PeopleFilter):
    """All who are enrolled or have a pass and who match, by user number. To ask often, use `SearchPeople`."""

    action = "people.list"
    permission = Permission.VIEW

    def run(self, state: SiteState) -> list[Person]:
        if not self.narrows:
            return list(state.store.people)
        people = {person.number: person for person in state.store.people}
        return [people[each.number] for each in self.select(map(IndexEntry.of, people.values()), state)]


class ListDamaged(Query[list[int]]):
    """The user numbers of those whom `ListPeople` leaves out, since their records cannot be read."""

    action = "people.damaged"
    permission = Permission.VIEW

    readable: frozenset[int] = frozenset()  # Those who have just been listed, and need not be decrypted again.

    def run(self, state: SiteState) -> list[int]:
        people = state.store.people
        return [number for number in people.numbers() if number not in self.readable and people.is_damaged(number)]


class FindPerson(Query[Person]):
    """The one person whom a name, a staff ID, a user number or an id fits. Fitting several is an error."""

    action = "people.find"
    permission = Permission.VIEW

    reference: str
    damaged_too: bool = False  # Someone whose record is damaged then comes as a placeholder.

    def run(self, state: SiteState) -> Person:
        return state.store.people.find(self.reference, self.damaged_too)


class GetPerson(Query[Person]):
    """Someone by their id, by `user:7` or by `staff:E-17`. For programs, where one key must never mean two people."""

    action = "people.get"
    permission = Permission.VIEW

    key: str
    damaged_too: bool = False

    def run(self, state: SiteState) -> Person:
        people = state.store.people
        if USER_NUMBER.fullmatch(self.key):
            return people.find(self.key, self.damaged_too)
        staff_id = self.key.removeprefix("staff:")
        holder = people.by_staff_id(staff_id) if staff_id != self.key else None
        return holder or people.get(self.key, damaged_too=self.damaged_too)


class GetShotPicture(Query[bytes]):
    """One of a person's enrolled shots, as JPEG."""

    action = "people.shot_picture"
    permission = Permission.ENROL

    person: str
    shot: int = Field(ge=0, le=10**9)

    def run(self, state: SiteState) -> bytes:
        person = state.store.people.get(self.person)
        if crop := state.store.faces.crop(person.number, self.shot):
            return crop.picture
        raise NotFound(f"no picture is kept of shot {self.shot} of {person.name!r}")
