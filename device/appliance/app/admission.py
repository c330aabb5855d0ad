"""Lockdown and the site's rules, as `verify` and the daemon both apply them to a grant."""

from appliance.access.evaluator import Veto
from appliance.access.rules import objection
from appliance.app.clock import local_time
from appliance.app.control import Change
from appliance.app.state import SiteState
from appliance.domain.person import Person
from appliance.domain.reasons import Reason

LOCKDOWN = "lockdown"


def locked_down(registry: SiteState) -> bool:
    return registry.store.database.setting(LOCKDOWN) == "on"


def veto_of(registry: SiteState) -> Veto:
    def veto(person: Person, shown: Reason) -> Reason | None:
        if locked_down(registry):
            return Reason.LOCKDOWN
        return objection(registry.config, person, shown, local_time(registry.config.time))

    return veto


class Lockdown(Change):
    on: bool
    by: str  # Who asked, for the log.

    @property
    def fields(self) -> dict[str, str]:
        return {"state": "on" if self.on else "off", "by": self.by}

    def run(self, registry: SiteState) -> None:
        store = registry.store
        with store.database.transaction():
            store.database.set(LOCKDOWN, self.fields["state"])
            store.log.add("lockdown", self.fields)
