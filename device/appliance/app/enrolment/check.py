"""Finding what would refuse an enrolment, before anyone has sat for the camera."""

from appliance.app.enrolment.command import Enrol
from appliance.app.request import Query
from appliance.app.state import SiteState
from appliance.domain.actor import Permission
from appliance.domain.errors import ApplianceError, Conflict, Cure
from appliance.domain.person import Person, clean_consent, clean_name, name_key


class CheckEnrolment(Query[None]):
    """Raises what `Enrol` would, as far as that can be told without the face. It stores nothing."""

    action = "people.check_enrolment"
    permission = Permission.ENROL

    terms: Enrol

    def run(self, state: SiteState) -> None:
        terms, people = self.terms, state.store.people
        state.require_own_people()
        clean_consent(terms.consent)
        terms.check_terms(state.config)
        meant = self._may_be(state)
        for card in terms.cards:
            people.require_free(card, but=[person.number for person in meant])
        held = terms.cards or terms.pin_hash or any(person.has_credential for person in meant)
        if terms.factors not in (None, "face") and not held:
            raise ApplianceError(
                f"{terms.name!r} would have no way in without a card or PIN", Cure.GIVE_CREDENTIAL, "cards"
            )

    def _may_be(self, state: SiteState) -> list[Person]:
        """The known people whom the face may turn out to show."""
        terms, people = self.terms, state.store.people
        if terms.person:
            return [people.get(terms.person)]
        name = clean_name(terms.name)
        if terms.staff_id and (holder := people.by_staff_id(terms.staff_id)):
            if name_key(holder.name) != name_key(name):
                raise Conflict(f"the staff ID {holder.staff_id!r} already belongs to {holder.label}", field="staff_id")
            return [holder]
        namesakes = [each for each in people.called(name) if not (each.visitor or (terms.staff_id and each.staff_id))]
        with_face = [each for each in namesakes if each.spectra]
        if namesakes and not (with_face or terms.staff_id or terms.replace):
            raise Conflict(f"{namesakes[0].label} is enrolled already", Cure.SAY_WHICH_NAMESAKE, "name")
        return namesakes if terms.replace else with_face
