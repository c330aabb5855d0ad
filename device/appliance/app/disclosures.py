"""Logging that something has left the site: an export, a backup or a picture."""

from appliance.app.request import LocalCommand
from appliance.app.transaction import Transaction
from appliance.domain.actor import Permission
from appliance.domain.event import Event


class NoteDisclosure(LocalCommand[None]):
    """Log what a query has given out. The client sends it, for each query that has a `logged_as`."""

    action = "log.note_disclosure"
    permission = Permission.VIEW

    event: Event

    def run(self, transaction: Transaction) -> None:
        transaction.log(self.event)
