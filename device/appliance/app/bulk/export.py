"""Everyone, as a spreadsheet that can be imported again."""

from collections.abc import Iterator

from appliance.app.bulk.sheet import write_sheet
from appliance.app.people.queries import ListPeople
from appliance.app.people.search import PeopleFilter
from appliance.app.request import Query
from appliance.app.state import SiteState
from appliance.domain.actor import Permission
from appliance.domain.event import Event, EventKind


class ExportPeople(Query[Iterator[bytes]], PeopleFilter):
    """The people who match, with their cards, groups and dates, as the lines of a CSV file."""

    action = "people.export_all"
    permission = Permission.MANAGE_PEOPLE

    def run(self, state: SiteState) -> Iterator[bytes]:
        people = ListPeople(**dict(self)).run(state) if self.narrows else state.store.people
        return map(str.encode, write_sheet(people))

    def logged_as(self, state: SiteState) -> Event:
        return Event(kind=EventKind.EXPORT, state="the people")
