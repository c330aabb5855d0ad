"""Lockdown and the site's rules, as `verify` and the daemon both apply them to a grant."""

from appliance.access.evaluator import Veto
from appliance.access.rules import objection
from appliance.app.state import SiteState
from appliance.domain.person import Person
from appliance.domain.reasons import Reason


def veto_of(state: SiteState) -> Veto:
    def veto(person: Person, shown: Reason) -> Reason | None:
        if state.lockdown.on:
            return Reason.LOCKDOWN
        return objection(state.config, person, shown, state.local_time)

    return veto
