"""A person's face on its way from one site to another."""

from appliance.domain.checked import Checked
from appliance.domain.shot import Crop, PackedVectors, Shot
from appliance.store.store import Store

MOST_BYTES = 400_000  # With its encoding, a face then fits the megabyte that a NATS server takes by default.


class TravellingShot(Checked):
    """A shot with its vectors, its crop or both."""

    shot: Shot
    vectors: PackedVectors = {}  # noqa: RUF012  pydantic copies it.
    crop: Crop | None = None

    @property
    def size(self) -> int:
        return sum(map(len, (*self.vectors.values(), *(self.crop.pictures.values() if self.crop else ()))))


class TravellingFace(Checked):
    """Shots, and the bundle that their vectors belong to."""

    bundle: str
    shots: tuple[TravellingShot, ...] = ()

    def without_crops(self) -> "TravellingFace":
        return self.model_copy(update={"shots": tuple(each.model_copy(update={"crop": None}) for each in self.shots)})

    def store_in(self, store: Store, person: int) -> None:
        """In place of any face that they have."""
        store.faces.drop_face(person)
        for each in self.shots:
            store.faces.put_shot(person, each.shot, each.crop)
        if vectors := {each.shot.number: each.vectors for each in self.shots if each.vectors}:
            store.faces.save_vectors(person, self.bundle, vectors)


def face_for_door(store: Store, person: int, bundle: str) -> TravellingFace:
    """The template alone where the head has one for the door's bundle, and otherwise the crops."""
    for _, template in store.faces.templates(bundle, person):
        return TravellingFace(bundle=bundle, shots=(TravellingShot(shot=Shot(number=1, spectra=()), vectors=template),))
    crops = store.faces.crops(person)
    shots = [
        TravellingShot(shot=each, crop=crops[each.number]) for each in store.faces.shots(person) if each.number in crops
    ]
    return TravellingFace(bundle=bundle, shots=_that_fit(shots))


def face_to_bring(store: Store, person: int) -> TravellingFace:
    crops, vectors = store.faces.crops(person), store.faces.vectors(person, store.bundle)
    shots = [
        TravellingShot(
            shot=each,
            crop=crops.get(each.number),
            vectors=vectors[each.number].vectors if each.number in vectors else {},
        )
        for each in store.faces.shots(person)
    ]
    return TravellingFace(bundle=store.bundle, shots=_that_fit(shots))


def _that_fit(shots: list[TravellingShot]) -> tuple[TravellingShot, ...]:
    """The newest come first, since they are most like the person now."""
    kept, room = [], MOST_BYTES
    for each in reversed(shots):
        if each.size <= room:
            kept.append(each)
            room -= each.size
    return tuple(kept)
