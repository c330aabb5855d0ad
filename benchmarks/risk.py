"""Whether the promised stranger rate holds, whether int8 costs accuracy, and what skin tone changes."""

import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from accuracy import one_person
from harness import data, new_site, people_in, row, share, standard_bundle, standard_networks

from appliance.capture.photos import read_photo
from appliance.config.faces import RecognitionConfig
from appliance.imaging.align import similarity, warp
from appliance.recognition.bundle import Bundle
from appliance.recognition.experts import View
from appliance.recognition.networks import Networks
from appliance.recognition.scoring import claim_threshold, face_alone_threshold
from appliance.vision.liveness.camera_cues import CameraCues
from appliance.vision.liveness.combine import Liveness
from appliance.vision.liveness.picture import LivenessPicture
from appliance.vision.normalise import ARCFACE_POINTS, ARCFACE_SIDE
from appliance.vision.quality import Quality
from appliance_training.evaluation.measure import evaluate
from appliance_training.evaluation.pairs import read_pairs

STRANGERS = 800
FRAMES = 5


def held_up(photo: Path, folder: Path, random: np.random.Generator) -> None:
    """A simulated attempt: the photo swaying before a noisy camera."""
    folder.mkdir()
    image = cv2.imread(str(photo))
    for index in range(FRAMES):
        matrix = cv2.getRotationMatrix2D((125, 125), random.normal(0, 4), random.normal(1, 0.04))
        frame = cv2.warpAffine(image, matrix, (250, 250)) * random.normal(1, 0.08) + random.normal(0, 3, image.shape)
        cv2.imwrite(str(folder / f"{index}.jpg"), frame.clip(0, 255).astype(np.uint8))


def sizes() -> None:
    """Attempts count when they are given a name, though liveness would stop most of these too."""
    people = people_in(data() / "lfw")
    names = np.random.default_rng(0).permutation(list(people)).tolist()
    owners = names[STRANGERS:][:1000]
    strangers = [name for name in names[:STRANGERS] if not any(one_person(name, owner) for owner in owners)]
    photos = [photo for name in strangers for photo in people[name]]
    with TemporaryDirectory() as scratch, new_site() as site:
        random = np.random.default_rng(0)
        for name in strangers:
            held_up(people[name][0], Path(scratch) / name, random)
        for before, count in ((0, 10), (10, 100), (100, 1000)):
            site.enrol({name: people[name][:3] for name in owners[before:count]})
            for kind, paths in (
                ("photos", photos),
                ("simulated attempts", [Path(scratch) / name for name in strangers]),
            ):
                named = sum(line["person"] is not None for line in site.json("verify", *paths))
                row(
                    f"LFW, {count:,} people: strangers' {kind} named",
                    share(named, len(paths)),
                    "0.1%",
                    named <= len(paths) / 1000,
                )


def takes() -> None:
    """Real attempts at one camera: each NUAA person's takes against a site that holds all the others."""
    live = people_in(data() / "nuaa/live")
    named = claimed = attempts = claims = 0
    for stranger, theirs in live.items():
        with new_site() as site:
            owners = site.enrol({name: sorted(own[0].iterdir()) for name, own in live.items() if name != stranger})
            named += sum(line["person"] is not None for line in site.json("verify", *theirs))
            claimed += sum(
                line["granted"] for name in owners for line in site.json("verify", *theirs[:3], "--claim", name)
            )
            attempts, claims = attempts + len(theirs), claims + len(owners) * len(theirs[:3])
    row("NUAA, 7 people: strangers' real attempts named", share(named, attempts), "0.1%", not named)
    row("The same, with a stolen card: granted", share(claimed, claims), "0.01%", not claimed)


def one_room() -> None:
    """Half of the people are enrolled, and each of the others tries every one of their cards."""
    nuaa = {who: sorted((data() / "nuaa/live" / who).glob("*/*")) for who in people_in(data() / "nuaa/live")}
    for name, people in (("ORL", people_in(data() / "orl")), ("NUAA", nuaa)):
        owners, own, others = list(people)[::2], [], []
        strangers = [photo for who, photos in people.items() if who not in owners for photo in photos]
        with new_site() as site:
            for owner in site.enrol({who: people[who][:3] for who in owners}):
                theirs = people[owner][3:]
                named = [bool(line["person"]) for line in site.json("verify", *theirs, *strangers, "--claim", owner)]
                own, others = own + named[: len(theirs)], others + named[len(theirs) :]
        passed, missed = others.count(True), own.count(False)
        met = passed <= len(others) / 10_000
        row(f"{name}: strangers' pictures that pass with a card", share(passed, len(others)), "0.01%", met)
        row("The same: owners' pictures missed", share(missed, len(own)), "2%", missed <= len(own) / 50)


def precision() -> None:
    pairs = read_pairs(data() / "lfw/pairs.txt")
    with standard_bundle("float") as floats, standard_bundle("int8") as integers:
        forms = [Networks.load(Bundle.open(path)) for path in (floats, integers)]
        evaluations = evaluate(forms, pairs, RecognitionConfig(), seed=0)
    exact, rounded = (100 * each.systems[0].accuracy for each in evaluations)
    figure = f"{rounded:.2f}% against {exact:.2f}%"
    row(f"Accuracy on {len(pairs.rows):,} LFW pairs, int8 against float", figure, "0.1 points", exact - rounded <= 0.1)


def tones() -> None:
    """Groups are by the measured lightness of the cheeks, which says nothing of how people describe themselves."""
    networks = standard_networks()
    lightness, vectors, usable, live = [], [], [], []
    for photos in people_in(data() / "london").values():
        both = [networks.finder.in_photo(read_photo(photo)) for photo in photos]
        views = [{"visible": View(found.image, found.face.landmarks)} for found in both]
        crop = warp(both[0].image, similarity(both[0].face.landmarks, ARCFACE_POINTS), (ARCFACE_SIDE,) * 2)
        lightness.append(np.median(cv2.cvtColor(crop, cv2.COLOR_BGR2LAB)[64:78, np.r_[32:44, 68:80], 0]) / 2.55)
        vectors.append([networks.experts.describe(each, enrolling=each is views[0])["sface"] for each in views])
        usable.append(sum(Quality.of(found).flaw(48) is None for found in both))
        cues = [CameraCues(networks.liveness).scores(LivenessPicture(found.image, found.face), 0, 0) for found in both]
        live.append(sum(Liveness(each).live is True for each in cues))
    matcher = networks.bundle.design.matchers[-1]
    enrolled, probes = np.swapaxes(vectors, 0, 1)
    order = np.argsort(lightness)
    for label, group in zip(
        ("darkest", "middle", "lightest"), np.split(order, [len(order) // 6, len(order) // 2]), strict=True
    ):
        scores = probes[group] @ enrolled[group].T
        others = scores[~np.eye(len(group), dtype=bool)]
        counts = Counter(
            usable=np.take(usable, group).sum(),
            live=np.take(live, group).sum(),
            own=(scores.diagonal() >= face_alone_threshold(matcher, 1e-3, 100)).sum(),
        )
        figure = (
            f"usable {counts['usable']} and live {counts['live']} of {2 * len(group)} photos; "
            f"{counts['own']} recognised; "
            f"of {len(others):,} strangers' pairs {(others >= claim_threshold(matcher, None)).sum()} pass with a card "
            f"and {(others >= face_alone_threshold(matcher, 1e-3, 100)).sum()} alone; "
            f"99th percentile {np.quantile(others, 0.99):.2f}"
        )
        low, high = np.take(lightness, group[[0, -1]])
        row(f"London, the {len(group)} {label} (L* {low:.0f} to {high:.0f})", figure)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sizes, takes, one_room, precision, tones)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
