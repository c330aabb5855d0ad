"""An open site: its store, its config, and what is kept in memory to mirror the store."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias

from appliance.app.clock import local_time
from appliance.app.faults.reserve import draw_on_reserve
from appliance.app.lockdown import LockdownState
from appliance.app.site import Site
from appliance.config.file import Config
from appliance.domain.errors import Conflict, Cure
from appliance.domain.person import Person
from appliance.store.store import Store

# Recognition is imported where it is used, so that commands which only read start quickly.
if TYPE_CHECKING:
    from appliance.arrays import Vectors
    from appliance.recognition.bundle import Bundle
    from appliance.recognition.gallery import Gallery

FleetRole: TypeAlias = Literal["head", "door"]
ROLE = "fleet_role"  # A setting, which a single door lacks.


@dataclass(frozen=True)
class PreloadedGallery:
    """The gallery of a bundle that is about to be switched to, and how many changes it has seen."""

    bundle: str
    gallery: "Gallery"
    changes_seen: int


class SiteState:
    """One connection to a site. The config, the bundle, the gallery and the passes are loaded when first needed."""

    def __init__(self, site: Site, upgrade: bool = False) -> None:
        self.site = site
        site.require()
        draw_on_reserve(site.home)  # Even opening the database takes room.
        self.store = site.store(upgrade)
        self.lockdown = LockdownState(site.home, self.store.database)
        # At a head: whether a door whose log has not been read may have let this user in.
        self.may_be_in_use: Callable[[int], bool] = lambda number: False
        self._changes = 0
        self._last_change: dict[int, int] = {}  # By user number.
        self._preloaded: PreloadedGallery | None = None

    def close(self) -> None:
        self.store.close()

    @cached_property
    def config(self) -> Config:
        return self.site.config()

    @cached_property
    def bundle(self) -> "Bundle":
        return self._open_bundle(self.store.bundle)

    @cached_property
    def gallery(self) -> "Gallery":
        return self.load_gallery(self.store, self.store.bundle)

    @cached_property
    def passes(self) -> dict[int, Person]:
        """The visitors, by user number."""
        return {person.number: person for person in self.store.people.visitors()}

    @property
    def role(self) -> FleetRole | None:
        """None for a single door."""
        stored = self.store.database.setting(ROLE)
        return None if not stored else "head" if stored == "head" else "door"

    def require_own_people(self) -> None:
        """A joined door's people are its head's."""
        if self.role == "door":
            raise Conflict("this door has joined a head, and itself only suspends people and locks down", Cure.ASK_HEAD)

    @property
    def local_time(self) -> datetime | None:
        """Now, in the site's zone. None while the clock is not trusted. It needs no lock."""
        return local_time(self.config.time, self.store.log.latest_time)

    def second_store(self) -> Store:
        """Another connection, for slow work that must not hold up this one."""
        return Store(self.site.database_path, self.store.database.vault)

    def template(self, person: int) -> "Vectors":
        from appliance.arrays import unpack

        return unpack(dict(self.store.faces.templates(self.store.bundle, person)).get(person, {}))

    def load_gallery(self, store: Store, bundle: str) -> "Gallery":
        from appliance.arrays import unpack
        from appliance.recognition.gallery import Gallery

        settings = self.config.recognition
        gallery = Gallery(self._open_bundle(bundle).design, settings.risk, settings.claim_risk)
        for person, template in store.faces.templates(bundle):
            gallery.put(person, unpack(template))
        return gallery

    def refresh(self, number: int) -> None:
        """Bring what is loaded in line with what is now stored for this person."""
        self._changes += 1
        self._last_change[number] = self._changes
        if "gallery" in vars(self):
            self.gallery.remove(number)
            if template := self.template(number):
                self.gallery.put(number, template)
        if "passes" in vars(self):
            # Replaced whole, since other threads read it without the lock.
            passes = {key: each for key, each in self.passes.items() if key != number}
            person = self.store.people.or_placeholder(number)
            self.passes = passes | {number: person} if person and person.visitor else passes

    def preload_gallery(self, bundle: str) -> None:
        """On a connection of its own, so that the door goes on meanwhile."""
        changes_seen = self._changes
        with self.second_store() as store:
            if bundle != store.bundle:
                self._preloaded = PreloadedGallery(bundle, self.load_gallery(store, bundle), changes_seen)

    def follow_bundle(self) -> None:
        """After a switch: take up the preloaded gallery, with whatever has changed since it was read."""
        for name in ("bundle", "gallery"):
            vars(self).pop(name, None)
        preloaded, self._preloaded = self._preloaded, None
        if preloaded and preloaded.bundle == self.store.bundle:
            self.gallery = preloaded.gallery
            for number in [key for key, change in self._last_change.items() if change > preloaded.changes_seen]:
                self.refresh(number)

    def _open_bundle(self, bundle: str) -> "Bundle":
        from appliance.recognition.bundle import REINSTALL, Bundle

        return Bundle.open(self.site.bundle_path(bundle), REINSTALL)
