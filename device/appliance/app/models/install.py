"""Installing a bundle: describing the stored crops with it, while the door goes on working."""

from collections.abc import Callable, Iterable

from appliance.app.client import Client
from appliance.app.models.commands import DescribedShots, GetCrops, ListWithoutTemplate, StoreVectors, SwitchBundle
from appliance.app.models.crops import restored
from appliance.arrays import Vectors, pack
from appliance.domain.errors import Conflict, Cure
from appliance.domain.person import Person
from appliance.domain.shot import Crop
from appliance.parallel import in_parallel
from appliance.recognition.generic_faces import MOST_AT_THE_DOOR
from appliance.recognition.networks import Networks

BATCH = 20  # People stored at a time, while cards wait.
WORKER_BYTES = 24 * 2**20  # The networks' working memory for one crop, with room to spare.


def install(
    client: Client, networks: Networks, force: bool = False, track: Callable[[list[Person]], Iterable[Person]] = iter
) -> list[Person]:
    """Switch to the networks' bundle. Gives those who must enrol again, which needs `force`."""
    bundle = networks.bundle.id
    waiting = client.send(ListWithoutTemplate(bundle=bundle))
    client.site.add_bundle(networks.bundle.path)
    lost: dict[int, Person] = {}
    while True:
        lost |= {person.number: person for person in describe_again(client, networks, track(waiting))}
        if lost and not force:
            raise Conflict(
                f"{len(lost)} people, {next(iter(lost.values())).name!r} among them, have no stored crops that this "
                "bundle can use and would have to enrol again",
                Cure.FORCE_BUNDLE,
            )
        if client.send(SwitchBundle(bundle=bundle, without=frozenset(lost))):
            return list(lost.values())
        # People were enrolled or changed meanwhile.
        waiting = [each for each in client.send(ListWithoutTemplate(bundle=bundle)) if each.number not in lost]


def describe_again(client: Client, networks: Networks, people: Iterable[Person]) -> list[Person]:
    """Store each shot's own vectors, made from its crop. Gives those who have no crop that the networks can use."""
    lost, batch = [], []

    def describe(each: tuple[Person, dict[int, Crop]]) -> dict[int, Vectors]:
        return {
            shot: networks.experts.describe(restored(crop).views(networks.finder.detector), True, MOST_AT_THE_DOOR)
            for shot, crop in each[1].items()
        }

    with_crops = ((person, client.send(GetCrops(person=person.id))) for person in people)
    for (person, _), described in in_parallel(describe, with_crops, WORKER_BYTES):
        vectors = described.result()
        if networks.bundle.design.matchers_of({expert for each in vectors.values() for expert in each}):
            packed = {shot: pack(each) for shot, each in vectors.items()}
            batch.append(DescribedShots(person=person.id, revision=person.revision, vectors=packed))
        else:
            lost.append(person)
        if len(batch) == BATCH:
            client.send(StoreVectors(bundle=networks.bundle.id, people=tuple(batch)))
            batch = []
    client.send(StoreVectors(bundle=networks.bundle.id, people=tuple(batch)))
    return lost
