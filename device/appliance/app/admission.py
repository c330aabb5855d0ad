"""Lockdown and the site's rules, as `verify` and the daemon both apply them to a grant."""

from appliance.access.evaluator import Veto
from appliance.access.rules import objection
from appliance.app.clock import local_time
from appliance.app.state import SiteState
from appliance.domain.person import Person
from appliance.domain.reasons import Reason


def veto_of(state: SiteState) -> Veto:
    def veto(person: Person, shown: Reason) -> Reason | None:
        if state.lockdown.on:
            return Reason.LOCKDOWN
        if state.role is None:
            return objection(state.config, person, shown, state.local_time)
        from appliance.app.fleet.rules import config_in_force

        config = config_in_force(state, person.groups)
        reason = objection(config, person, shown, local_time(config.time, state.store.log.latest_time))
        return Reason.OTHER_DOORS if reason == Reason.NO_GROUP else reason

    return veto
