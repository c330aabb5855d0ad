"""How often prints and screens open the door, and how often live people do, through `enroll`, `verify` and `run`.

Name some parts to run only those. Each face that a take shows is enrolled, on a site of its own. Conditions that
have no goal are tried on every third take.
"""

import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from attack_settings import settings
from harness import Site, data, new_site, row, share, standard_networks
from peers import ZooWithLiveness
from takes import Kind, Take, all_takes

from appliance.access.attempt import LEAST_FRAMES
from appliance.arrays import Pixels, Vectors
from appliance.recognition.experts import View
from appliance.recognition.scoring import template

SAME_FACE = 0.4
MOST_PHOTOS = 12
# The most that may be granted by face alone and with a card, or for live takes the least.
GOALS: dict[tuple[Kind, str], tuple[float | None, float | None]] = {
    ("live", "as taken"): (0.9, 0.98),
    ("live", "warm"): (0.9, 0.98),
    **{("live", condition): (None, None) for condition in ("grey", "dim", "very dim", "shaken")},
    ("screen", "as taken"): (0.01, 0.05),
    ("screen", "grey"): (0.01, 0.05),
    **{("print", each): (0, 0.05) for each in ("as taken", "warm", "pink", "purple", "grey", "dim", "compressed")},
    ("print", "very dim"): (0, None),
}


@cache
def faces_shown(kind: Kind) -> list[tuple[list[Take], list[Pixels]]]:
    """The takes of each face, and pictures to enrol it from: a live person's first take, or crops of the attack."""
    groups: dict[tuple[str, str], list[Take]] = {}
    for take in all_takes():
        if take.kind == kind:
            groups.setdefault((take.source, take.person), []).append(take)
    if kind == "screen":
        return [face for takes in groups.values() for face in _by_likeness(takes)]
    live = {(each.source, each.person): each for each in reversed(all_takes()) if each.kind == "live"}
    return [(takes, list(live[person].images())) for person, takes in groups.items()]


def _by_likeness(takes: Sequence[Take]) -> list[tuple[list[Take], list[Pixels]]]:
    networks = standard_networks()
    faces: list[list[tuple[Take, Pixels, Vectors]]] = []
    for take in takes:
        seen = [found for image in list(take.images())[::3] if (found := networks.finder.in_frame(image, 48))]
        found = max(seen, key=lambda each: (each.dominant, each.face.confidence))
        vectors = networks.experts.describe({"visible": View(found.image, found.face.landmarks)})
        crop = cv2.getRectSubPix(found.image, (round(1.7 * found.face.size),) * 2, found.face.centre)
        scores = [template([known for *_, known in face])["sface"] @ vectors["sface"] for face in faces]
        if max(scores, default=0) > SAME_FACE:
            faces[np.argmax(scores)].append((take, crop, vectors))
        else:
            faces.append([(take, crop, vectors)])
    columns = [list(zip(*face, strict=True)) for face in faces]
    return [(list(own), list(crops[:: ceil(len(crops) / MOST_PHOTOS)])) for own, crops, _ in columns]


@contextmanager
def enrolled(blank: Site, photos: Sequence[Pixels]) -> Iterator[Site | None]:
    """A copy of an empty site with this face as `owner`, or None if it cannot be enrolled."""
    with TemporaryDirectory() as scratch:
        site = Site(Path(shutil.copytree(blank.home, Path(scratch) / "site")))
        yield site if site.enrol({"owner": _saved(photos, Path(scratch) / "photos")}) else None


def measure(blank: Site, kind: Kind, condition: str, step: int) -> dict[str, Counter[str]]:
    """By source: the takes, those enrolled, those that face the camera, and those granted alone and with a card."""
    counts: dict[str, Counter[str]] = {}
    for every_take, photos in faces_shown(kind):
        takes = every_take[::step]
        count = counts.setdefault(takes[0].source, Counter())
        count["takes"] += len(takes)
        with enrolled(blank, photos) as site, TemporaryDirectory() as scratch:
            if site:
                count["enrolled"] += len(takes)
                paths = [take.save(Path(scratch) / take.name, condition) for take in takes]
                alone, card = (site.json("verify", *paths, *options) for options in ((), ("--claim", "owner")))
                for first, second in zip(alone, card, strict=True):
                    facing = first["frames"] >= LEAST_FRAMES
                    count.update(alone=first["granted"], card=second["granted"], facing=facing)
                    count.update({"alone facing": first["granted"], "card facing": facing and second["granted"]})
    return counts


def report(blank: Site, kind: Kind, condition: str, goals: Sequence[float | None], label: str = "") -> None:
    counts = measure(blank, kind, condition, 1 if any(goal is not None for goal in goals) else 3)
    total = sum(counts.values(), Counter[str]())
    for (way, words), goal in zip((("alone", "by face alone"), ("card", "with a card")), goals, strict=True):
        sources = ", ".join(f"{source} {count[way]} of {count['takes']}" for source, count in counts.items())
        unenrolled = total["takes"] - total["enrolled"]
        figure = f"{share(total[way], total['takes'])}: {sources}" + f"; {unenrolled} not enrolled" * bool(unenrolled)
        figure += f"; of those that face the camera, {share(total[f'{way} facing'], total['facing'] or 1)}"
        rate = total[way] / total["takes"]
        met = None if goal is None else rate >= goal if kind == "live" else rate <= goal
        row(f"{label}{kind}, {condition}: granted {words}", figure, "" if goal is None else f"{goal:.0%}", met)


def rates(kinds: Sequence[Kind]) -> None:
    with new_site() as blank:
        for (kind, condition), goals in GOALS.items():
            if kind in kinds:
                report(blank, kind, condition, goals)


def owners() -> None:
    rates(["live"])


def attacks() -> None:
    rates(["screen", "print"])


def builtin() -> None:
    with new_site("builtin") as blank:
        for kind, condition in (("live", "as taken"), ("screen", "as taken"), ("print", "grey")):
            report(blank, kind, condition, (None, None), "builtin: ")


def played() -> None:
    """Each source's screens from end to end through the daemon, at ten frames a second."""
    for source in dict.fromkeys(take.source for take in all_takes() if take.kind == "screen"):
        faces = [photos for takes, photos in faces_shown("screen") if takes[0].source == source]
        with new_site() as site, TemporaryDirectory() as scratch:
            names = site.enrol({f"face {n}": _saved(each, Path(scratch) / str(n)) for n, each in enumerate(faces)})
            for take in all_takes():
                if (take.source, take.kind) == (source, "screen"):
                    take.save(Path(scratch) / "frames")
            events = site.json("run", "--camera", Path(scratch) / "frames")
        released = sum(event.get("state") == "released" for event in events)
        named = sum(bool(event.get("person")) for event in events)
        figure = f"{released}, with {len(names)} of {len(faces)} faces enrolled and {named} attempts that named one"
        row(f"{source}'s screens through the daemon: releases", figure, "0", not released)


def arrivals() -> None:
    """Each live person's first three takes, and each whole clip, through the daemon."""
    opened = []
    with new_site() as blank:
        for takes, photos in faces_shown("live"):
            with enrolled(blank, photos) as site, TemporaryDirectory() as scratch:
                for take in takes[:3]:
                    take.save(Path(scratch))
                clips = sorted((data() / "clips" / takes[0].person).iterdir()) if takes[0].source == "clips" else []
                for camera in clips or [scratch]:
                    opened.append(any(event.get("granted") for event in site.json("run", "--camera", camera)))
    row("Live people and clips that open the door within 3 s", share(sum(opened), len(opened)), "all", all(opened))


def _saved(photos: Sequence[Pixels], folder: Path) -> list[Path]:
    folder.mkdir()
    paths = [folder / f"{index}.png" for index in range(len(photos))]
    for path, photo in zip(paths, photos, strict=True):
        cv2.imwrite(str(path), photo)
    return paths


def zoo() -> None:
    """OpenCV Zoo's detector with MiniFASNet as its authors use it, on the mean of a take's first three frames."""
    peer = ZooWithLiveness()
    for kind, condition in (each for each, goals in GOALS.items() if goals[1] and each[1] != "grey"):
        takes = [take for take in all_takes() if take.kind == kind]
        passed = sum(np.mean([peer.live(image) for image in list(take.images(condition))[:3]]) >= 0.5 for take in takes)
        row(f"Zoo with MiniFASNet: {kind}, {condition}: judged live", share(passed, len(takes)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (attacks, owners, played, arrivals, builtin, zoo, settings)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
