"""Changing a site's bundle. Templates for the new one are stored first; one transaction then switches."""

from pydantic import Field

from appliance.app.control import Change
from appliance.app.state import SiteState
from appliance.domain.errors import ApplianceError
from appliance.recognition.bundle import Bundle

PREVIOUS = "previous_bundle"


class StageTemplates(Change):
    bundle: str
    templates: dict[int, dict[str, bytes]]
    # How many consents each person had given when their crops were read, to notice an enrolment since.
    enrolments: dict[int, int]

    def run(self, registry: SiteState) -> None:
        store = registry.store
        with store.database.transaction():
            for number, template in self.templates.items():
                person = store.people.by_number(number)
                if person and person.spectra and len(person.consents) == self.enrolments[number]:
                    store.biometrics.save_template(number, self.bundle, template)


class SwitchBundle(Change):
    bundle: str = Field(pattern=r"^[0-9a-f]{16}$")
    without: frozenset[int] = frozenset()  # Those whom the owner agreed to enrol again.

    def run(self, registry: SiteState) -> bool:
        """False, with nothing changed, while someone still lacks a template."""
        store, site = registry.store, registry.site
        name, current = Bundle.open(site.bundle_path(self.bundle)).design.name, store.bundle
        if self.bundle == current:
            return True
        with store.database.transaction():
            if set(store.biometrics.without_template(self.bundle)) - self.without:
                return False
            store.database.set("bundle", self.bundle)
            store.database.set(PREVIOUS, current)
            store.biometrics.keep_bundles(self.bundle, current)
            store.log.add("bundle", {"bundle": name})
        registry.reload()
        for path in site.home.glob(site.bundle_path("[0-9a-f]" * len(current)).name):
            if path.stem not in (self.bundle, current):
                path.unlink()
        return True


def previous_bundle(registry: SiteState) -> Bundle:
    previous = registry.store.database.setting(PREVIOUS)
    if previous is None:
        raise ApplianceError("this site has had no other bundle to roll back to")
    return Bundle.open(registry.site.bundle_path(previous))
