"""Looking at the picture of an attempt."""

from pydantic import Field

from appliance.app.log.pictures import picture_of
from appliance.app.log.queries import HIGHEST_SEQUENCE, namer
from appliance.app.request import Query
from appliance.app.state import SiteState
from appliance.domain.actor import Permission
from appliance.domain.errors import NotFound
from appliance.domain.event import Event, EventKind


class ShowPicture(Query[bytes]):
    """The JPEG that was kept with an entry of the log. Each look is logged."""

    action = "pictures.show"
    permission = Permission.VIEW_PICTURES

    sequence: int = Field(ge=0, le=HIGHEST_SEQUENCE)

    def run(self, state: SiteState) -> bytes:
        if jpeg := picture_of(state, self._entry(state).id):
            return jpeg
        if state.config.privacy.pictures == "off":
            raise NotFound("pictures of attempts are off; `pictures` under [privacy] in the config switches them on")
        raise NotFound(f"entry {self.sequence} has no picture: none was kept, or it has been erased or damaged")

    def logged_as(self, state: SiteState) -> Event:
        """It names whom the entry names, so that they can learn who has looked."""
        entry = self._entry(state)
        whom = entry.person or entry.claimed
        return Event(kind=EventKind.PICTURE, state="viewed", person=whom, facts={"of_entry": self.sequence})

    def _entry(self, state: SiteState) -> Event:
        for entry in state.store.log.read([self.sequence], namer(state.store)):
            return entry
        raise NotFound(f"the log has no entry {self.sequence}")
