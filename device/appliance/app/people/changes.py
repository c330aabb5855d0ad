"""Changes to who may enter."""

import time
from collections.abc import Collection
from contextlib import suppress

from appliance.app.control import Change
from appliance.app.state import SiteState, pack, unpack
from appliance.arrays import Vectors
from appliance.domain.checked import Checked
from appliance.domain.dates import parse_date
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Factors, Spectrum
from appliance.domain.person import Consent, Person, clean_card, clean_consent, clean_name
from appliance.recognition.scoring import summed, template
from appliance.recognition.shots import is_duplicate, same_person
from appliance.store.biometrics import Crop
from appliance.store.store import Store

MOST_CROPS = 60


class Credentials(Checked):
    """None leaves a value as it is, and an empty one takes it away."""

    factors: Factors | None = None
    card: str | None = None
    pin_hash: str | None = None

    def applied_to(self, person: Person) -> Person:
        changed = self.put_on(person)
        if changed.factors != "face" and not (changed.card or changed.pin_hash) and self != Credentials():
            raise ApplianceError(f"{person.name!r} would have no way in: give --card or --pin")
        if self.factors not in (None, "credential", person.factors) and not changed.spectra:
            raise _faceless(person)
        return changed

    def put_on(self, person: Person) -> Person:
        """Even if that leaves them no way in."""
        changes: dict[str, object] = {"factors": self.factors or person.factors}
        if self.card is not None:
            changes["card"] = clean_card(self.card) if self.card else None
        if self.pin_hash is not None:
            changes |= {"pin_hash": self.pin_hash or None, "wrong_pins": 0}
        if changes["factors"] == "credential":
            changes["spectra"] = ()
        return person.model_copy(update=changes)


class AccessChange(Checked):
    """When someone may enter. None leaves a value as it is, and an empty one takes it away."""

    groups: tuple[str, ...] | None = None
    valid_from: str | None = None  # As typed.
    valid_until: str | None = None
    suspended: bool | None = None
    extended: bool | None = None

    def applied_to(self, person: Person, known_groups: Collection[str]) -> Person:
        changes = self.model_dump(exclude_none=True)
        if self.groups:
            changes["groups"] = tuple(dict.fromkeys(_group(typed, known_groups) for typed in self.groups))
        for key in changes.keys() & {"valid_from", "valid_until"}:
            changes[key] = parse_date(changes[key]) if changes[key] else None
        person = person.model_copy(update=changes)
        if person.valid_from and person.valid_until and person.valid_until < person.valid_from:
            raise ApplianceError(f"access would end on {person.valid_until}, before it begins on {person.valid_from}")
        return person


class Biometric(Checked):
    bundle: str
    spectra: tuple[Spectrum, ...]
    template: dict[str, bytes]
    crops: tuple[Crop, ...]


class Enrol(Change):
    """Add a person, or more shots of one who is known."""

    name: str
    consent: str
    credentials: Credentials = Credentials()
    terms: AccessChange = AccessChange()
    face: Biometric | None = None
    replace: bool = False

    def run(self, registry: SiteState) -> Person:
        store = registry.store
        with store.database.transaction():
            person = with_consent(store.people.by_name(self.name) or newcomer(store, self.name), self.consent)
            if self.face:
                person = with_face(registry, person, self.face, self.replace)
            person = _save(registry, person, self.credentials, self.terms, "enrolled")
            if person.factors != "credential" and not person.spectra:
                raise _faceless(person)
        settle(registry, [person], erased=self.replace or not person.spectra)
        return person


class Amend(Change):
    name: str
    credentials: Credentials = Credentials()
    terms: AccessChange = AccessChange()

    def run(self, registry: SiteState) -> Person:
        with registry.store.database.transaction():
            person = registry.store.people.named(self.name)
            person = _save(registry, person, self.credentials, self.terms, "changed")
        settle(registry, [person], erased=True)
        return person


class Remove(Change):
    name: str

    def run(self, registry: SiteState) -> Person:
        store = registry.store
        with store.database.transaction():
            person = store.people.named(self.name)
            store.people.remove(person.number)
            store.log.add("removed", {}, person.number)
        settle(registry, [person], erased=True)
        return person


def newcomer(store: Store, name: str) -> Person:
    identity, number = store.people.reserve()
    return Person(id=identity, number=number, name=clean_name(name), factors="face", consents=())


def with_consent(person: Person, text: str) -> Person:
    consent = Consent(text=clean_consent(text), time=time.time())
    return person.model_copy(update={"consents": (*person.consents, consent)})


def with_face(registry: SiteState, person: Person, face: Biometric, replace: bool = False) -> Person:
    """Stores the face, and leaves the person to be saved."""
    store, design = registry.store, registry.bundle.design
    if face.bundle != store.bundle:
        raise ApplianceError("the bundle was changed during this enrolment; enrol again")
    new = unpack(face.template)
    old: Vectors = {} if replace else registry.template(person.number)
    if not same_person(design, template([old]), template([new])):
        raise ApplianceError(f"{person.name!r} is enrolled with another face; --replace starts afresh")
    nearest = registry.gallery.best(template([new]), apart_from=person.number)
    twin = store.people.by_number(nearest.person) if nearest and is_duplicate(nearest) else None
    if twin:
        raise ApplianceError(f"this face is already enrolled as {twin.name!r}")
    if replace:
        store.biometrics.drop_crops(person.number)
    if registry.config.privacy.keep_crops:
        if len(store.biometrics.crops(person.number)) + len(face.crops) > MOST_CROPS:
            raise ApplianceError(f"{person.name!r} would have over {MOST_CROPS} shots; --replace starts afresh")
        for crop in face.crops:
            store.biometrics.add_crop(person.number, crop)
    store.biometrics.drop_templates(person.number)
    store.biometrics.save_template(person.number, face.bundle, pack(summed([old, new])))
    spectra = tuple(dict.fromkeys(face.spectra if replace else person.spectra + face.spectra))
    # Someone who entered by card alone gains a check, and not a way in without the card.
    factors = "credential+face" if person.factors == "credential" else person.factors
    return person.model_copy(update={"spectra": spectra, "factors": factors})


def save(store: Store, person: Person, terms: AccessChange, event: str) -> None:
    """Store the person, and log those of their terms that were given."""
    if not person.spectra:
        store.biometrics.drop_face(person.number)
    store.people.save(person)
    details = {"factors": person.factors, "card": bool(person.card), "pin": bool(person.pin_hash)}
    changed = set(terms.model_dump(exclude_none=True))
    store.log.add(event, details | person.model_dump(mode="json", include=changed), person.number)


def settle(registry: SiteState, people: list[Person], erased: bool) -> None:
    """What follows the commit of a change."""
    for person in people:
        registry.refresh(person.number)
    with suppress(OSError):  # It is a second copy, and the next change writes it whole.
        registry.store.people.ledger().add_to(registry.site.ledger_path)
    if erased and not registry.store.database.scrub():
        raise ApplianceError(
            f"the change to {people[0].name!r} is in force, but another program is reading the database, "
            "so its old pages stay until that program and the daemon have stopped"
        )


def _group(typed: str, known: Collection[str]) -> str:
    for group in (typed, *known):
        if group in known and group.casefold() == typed.strip().casefold():
            return group
    raise ApplianceError(
        f"no group {typed[:60]!r} in the config in force, which has {', '.join(known) or 'none'}; "
        "add it under [groups], then run `appliance reload`"
    )


def _faceless(person: Person) -> ApplianceError:
    return ApplianceError(f"{person.name!r} has no face enrolled: use `appliance enroll`")


def _save(registry: SiteState, person: Person, credentials: Credentials, terms: AccessChange, event: str) -> Person:
    person = terms.applied_to(credentials.applied_to(person), registry.config.groups)
    save(registry.store, person, terms, event)
    return person
