"""Commands and queries about bundles. Vectors for a new one are stored first; one transaction then switches."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from appliance.access.evaluator import Veto
from appliance.app.admission import veto_of
from appliance.app.request import LocalCommand, Query
from appliance.app.running_door import RunningDoor
from appliance.app.state import SiteState
from appliance.app.transaction import Transaction
from appliance.arrays import unpack
from appliance.config.file import Config
from appliance.domain.actor import Permission
from appliance.domain.checked import Checked
from appliance.domain.errors import NotFound
from appliance.domain.event import Event, EventKind
from appliance.domain.person import Person
from appliance.domain.shot import Crop, PackedVectors
from appliance.recognition.bundle import Bundle
from appliance.recognition.gallery import Gallery
from appliance.recognition.generic_faces import is_generic

PREVIOUS = "previous_bundle"  # The name of a setting.
BundleId = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]


class GetBundle(Query[Bundle]):
    """The bundle in use, or the one before it."""

    action = "models.get"
    permission = Permission.VIEW

    previous: bool = False

    def run(self, state: SiteState) -> Bundle:
        if not self.previous:
            return state.bundle
        previous = state.store.database.setting(PREVIOUS)
        if previous is None:
            raise NotFound("this site has had no other bundle to roll back to")
        return Bundle.open(state.site.bundle_path(previous))


@dataclass(frozen=True)
class Recognition:
    """What it takes to decide as the door would. The gallery is a copy, so changing it reaches no door."""

    home: Path
    config: Config
    bundle: Bundle
    gallery: Gallery
    find: Callable[[int], Person | None]
    veto: Veto


class GetRecognition(Query[Recognition]):
    """Everyone's templates and the site's rules, for a dry run, a benchmark or the check of an import."""

    action = "models.recognition"
    permission = Permission.MANAGE_PEOPLE

    def run(self, state: SiteState) -> Recognition:
        store = state.store
        gallery = state.load_gallery(store, store.bundle)
        return Recognition(state.site.home, state.config, state.bundle, gallery, store.people.by_number, veto_of(state))


class ListWithoutTemplate(Query[list[Person]]):
    """Those who have a face stored, but no template for this bundle."""

    action = "models.without_template"
    permission = Permission.MANAGE_SITE

    bundle: BundleId

    def run(self, state: SiteState) -> list[Person]:
        return list(filter(None, map(state.store.people.by_number, _to_describe(state, self.bundle))))


class ListRetired(Query[list[Person]]):
    """Those whose stored face is not matched, since it is upside down or unclear and strangers would pass for it."""

    action = "models.retired"
    permission = Permission.VIEW

    def run(self, state: SiteState) -> list[Person]:
        store = state.store
        retired = [number for number, each in store.faces.templates(store.bundle) if is_generic(unpack(each))]
        return list(filter(None, map(store.people.or_placeholder, retired)))


class GetCrops(Query[dict[int, Crop]]):
    """A person's stored crops, by shot. There are none for someone who has been removed."""

    action = "people.crops"
    permission = Permission.MANAGE_PEOPLE

    person: str

    def run(self, state: SiteState) -> dict[int, Crop]:
        with state.store.database.reading():
            person = state.store.people.by_id(self.person)
            return state.store.faces.crops(person.number) if person else {}


class DescribedShots(Checked):
    """New vectors for a person's shots, made from the crops that they had at this revision."""

    person: str
    revision: int
    vectors: dict[Annotated[int, Field(ge=1, le=10**9)], PackedVectors]  # By shot.


class StoreVectors(LocalCommand[None]):
    """Store what a bundle makes of people's crops. Anyone who has been changed meanwhile is passed over."""

    action = "models.store_vectors"
    permission = Permission.MANAGE_PEOPLE

    bundle: BundleId
    people: tuple[DescribedShots, ...]

    def run(self, transaction: Transaction) -> None:
        for each in self.people:
            person = transaction.store.people.by_id(each.person)
            if person and person.revision == each.revision:
                transaction.store.faces.save_vectors(person.number, self.bundle, each.vectors)
                transaction.touched.add(person.number)


class SwitchBundle(LocalCommand[bool]):
    """Put a bundle in use. False, with nothing changed, while someone still lacks a template for it."""

    action = "models.switch"
    permission = Permission.MANAGE_SITE

    bundle: BundleId
    without: frozenset[int] = frozenset()  # The user numbers of those whom the owner agreed to enrol again.

    def prepare(self, state: SiteState, door: RunningDoor | None) -> None:
        if door:
            state.preload_gallery(self.bundle)

    def run(self, transaction: Transaction) -> bool:
        store, site = transaction.store, transaction.state.site
        name, current = Bundle.open(site.bundle_path(self.bundle)).design.name, store.bundle
        if self.bundle == current:
            return True
        if set(_to_describe(transaction.state, self.bundle)) - self.without:
            return False
        store.database.set("bundle", self.bundle)
        store.database.set(PREVIOUS, current)
        store.faces.keep_bundles(self.bundle, current)
        transaction.log(Event(kind=EventKind.BUNDLE, facts={"bundle": name}))
        transaction.afterwards.append(lambda: site.keep_bundles(self.bundle, current))
        return True


def _to_describe(state: SiteState, bundle: str) -> list[int]:
    """A joined door keeps no crops. Its head sends the faces again once it has switched."""
    return [] if state.role == "door" and bundle != state.store.bundle else state.store.faces.without_template(bundle)
