"""Installing a bundle: rebuilding templates from the stored crops, while the door goes on working."""

from collections.abc import Callable, Iterable

from appliance.app.bundles import StageTemplates, SwitchBundle
from appliance.app.control import Writer, writer_of
from appliance.app.enrolment.crops import restored
from appliance.app.site import Site
from appliance.app.state import pack
from appliance.arrays import Vectors
from appliance.domain.errors import ApplianceError
from appliance.recognition.networks import Networks
from appliance.recognition.scoring import summed
from appliance.store.biometrics import Crop
from appliance.store.store import Store

BATCH = 50


def install(
    site: Site, networks: Networks, force: bool = False, track: Callable[[list[int]], Iterable[int]] = iter
) -> list[str]:
    """Switch to the networks' bundle. Gives the names of those who must enrol again, which needs `force`."""
    with writer_of(site) as writer, site.store() as store:
        bundle = site.add_bundle(networks.bundle.path)
        lost: dict[int, str] = {}
        # People enrolled meanwhile are caught on the next round.
        while not writer.perform(SwitchBundle(bundle=bundle, without=frozenset(lost))):
            waiting = [number for number in store.biometrics.without_template(bundle) if number not in lost]
            lost |= _stage(writer, store, networks, bundle, track(waiting))
            if lost and not force:
                raise ApplianceError(
                    f"{len(lost)} people, {next(iter(lost.values()))!r} among them, have no stored crops that this "
                    "bundle can use and would have to enrol again; --force installs it all the same"
                )
        return list(lost.values())


def _stage(writer: Writer, store: Store, networks: Networks, bundle: str, numbers: Iterable[int]) -> dict[int, str]:
    lost, templates, enrolments = {}, {}, {}
    for person in filter(None, map(store.people.by_number, numbers)):
        template = summed([_describe(networks, crop) for crop in store.biometrics.crops(person.number)])
        if networks.bundle.design.matchers_of(template):
            templates[person.number], enrolments[person.number] = pack(template), len(person.consents)
        else:
            lost[person.number] = person.name
        if len(templates) == BATCH:
            writer.perform(StageTemplates(bundle=bundle, templates=templates, enrolments=enrolments))
            templates, enrolments = {}, {}
    writer.perform(StageTemplates(bundle=bundle, templates=templates, enrolments=enrolments))
    return lost


def _describe(networks: Networks, crop: Crop) -> Vectors:
    return networks.experts.describe(restored(crop).views(networks.finder.detector), enrolling=True)
