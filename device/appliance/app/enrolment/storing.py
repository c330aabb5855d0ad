"""Checking new shots against the faces that are enrolled, and storing them."""

from appliance.app.state import SiteState
from appliance.app.transaction import Transaction
from appliance.arrays import Vectors, unpack
from appliance.domain.errors import Conflict, Cure
from appliance.domain.person import Person
from appliance.domain.shot import NewFace
from appliance.recognition.gallery import Gallery
from appliance.recognition.scoring import likeness, score_towards, template
from appliance.recognition.shots import is_duplicate, same_person

MOST_SHOTS_HELD = 60


def template_of(face: NewFace) -> Vectors:
    return template([unpack(shot.vectors) for shot in face.shots])


def is_known_face(state: SiteState, person: Person, face: NewFace) -> bool:
    """Whether the shots surely show this person. They do not if the two faces cannot be compared."""
    _require_current_bundle(state, face)
    design, known, new = state.bundle.design, template([state.template(person.number)]), template_of(face)
    # As at the door, pictures in one light are compared with a template from another, where the bundle allows it.
    known = {each.name: known[each.stand_in] for each in design.experts if each.stand_in in known} | known
    by_graph = {each.graph: new[each.name] for each in design.experts if each.name in new}
    new = {each.name: by_graph[each.graph] for each in design.experts if each.graph in by_graph} | new
    for matcher in design.matchers_of(known.keys() & new.keys()):
        # On a weak matcher `same_person` lets many strangers pass, so the face must also pass as a card's holder would.
        passes = likeness(matcher, known, new) >= score_towards(matcher.calibration, matcher.claim_rate)
        return same_person(design, known, new) and (matcher.face_alone or passes)
    return False


def twin_of(gallery: Gallery, face: NewFace, apart_from: int | None = None) -> int | None:
    """The user number under which this face is in the gallery already."""
    nearest = gallery.best(template_of(face), apart_from=apart_from)
    return nearest.person if nearest and is_duplicate(nearest) else None


def with_face(transaction: Transaction, person: Person, face: NewFace, replace: bool = False) -> Person:
    """Stores the shots, and leaves the person to be saved. How they enter stays as it is."""
    state, store = transaction.state, transaction.store
    _require_current_bundle(state, face)
    known = {} if replace else state.template(person.number)
    if not same_person(state.bundle.design, template([known]), template_of(face)):
        raise Conflict(f"{person.label} is enrolled with another face", Cure.REPLACE_FACE)
    if twin := store.people.by_number(twin_of(state.gallery, face, apart_from=person.number)):
        raise Conflict(f"this face is already enrolled as {twin.label}")
    if replace:
        store.faces.drop_face(person.number)
    if store.faces.count_shots(person.number) + len(face.shots) > MOST_SHOTS_HELD:
        raise Conflict(f"{person.name!r} would have over {MOST_SHOTS_HELD} shots", Cure.REPLACE_FACE)
    store.faces.add(person.number, face, state.config.privacy.keep_crops)
    spectra = tuple(dict.fromkeys(face.spectra if replace else person.spectra + face.spectra))
    return person.model_copy(update={"spectra": spectra})


def _require_current_bundle(state: SiteState, face: NewFace) -> None:
    if face.bundle != state.store.bundle:
        raise Conflict("the bundle was changed during this enrolment; enrol again")
