"""What `train synthesis --on standard` does for a door, through the commands of the manual and `verify`.

Each third of Yale B's people is enrolled at a door whose bundle was trained on the other two thirds.
"""

import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from accuracy import lamp_angle, one_person
from harness import Site, data, new_site, people_in, row, share

from appliance.capture.photos import read_photo
from appliance.recognition.bundle import Bundle
from appliance.recognition.experts import View
from appliance.recognition.networks import Networks
from appliance.recognition.site_thresholds import closest_pairs

FOLDS = 3


def trained_bundle(people: list[str], folder: Path) -> Path:
    (folder / "yale").mkdir(parents=True)
    for name in people:
        (folder / "yale" / name).symlink_to(data() / "yale-b" / name)
    workstation = Site(folder / "no site")
    workstation("simulate", "nir", folder / "yale", folder / "pairs")
    said = workstation("train", "synthesis", folder / "pairs", "--on", "standard", "--out", folder / "method")
    said += workstation("export", folder / "method", "--base", "standard", "--out", folder / "door.bundle")
    print(said, file=sys.stderr)
    return folder / "door.bundle"


def in_a_border(photo: Path, folder: Path) -> Path:
    bordered = folder / f"{photo.parent.name}{photo.stem}.png"
    cv2.imwrite(str(bordered), np.pad(cv2.imread(str(photo)), ((64, 64), (64, 64), (0, 0))))
    return bordered


def side_light(people: dict[str, list[Path]], bundle: Path, counts: dict[str, Counter[str]]) -> None:
    probes = [(name, photo) for name, photos in people.items() for photo in photos if lamp_angle(photo) > 50]
    with new_site() as site:
        site.enrol({name: [each for each in photos if lamp_angle(each) <= 13] for name, photos in people.items()})
        for label, count in counts.items():
            if label != "standard":
                site("models", "install", bundle)
            for (name, _), line in zip(probes, site.json("verify", *(photo for _, photo in probes)), strict=True):
                missed, scored = line["person"] != name, bool(line["scores"])
                count.update(all=1, missed=missed, faceless=not scored, wrong=line["person"] not in (name, None))


def strangers(bundle: Path) -> None:
    people = people_in(data() / "lfw")
    owners = [name for name, photos in people.items() if len(photos) >= 4][::3][:100]
    probes = [(name, photo) for name, photos in people.items() for photo in photos[3 * (name in owners) :]]
    with new_site(str(bundle)) as site:
        site.enrol({name: people[name][:3] for name in owners})
        lines = site.json("verify", *(photo for _, photo in probes))
    given = [(name, line["person"]) for (name, _), line in zip(probes, lines, strict=True)]
    named = [got is not None for name, got in given if not any(one_person(name, owner) for owner in owners)]
    missed = [got != name for name, got in given if name in owners]
    met = sum(named) <= len(named) / 1000
    row("With synthesis: LFW strangers' photos named, 100 enrolled", share(sum(named), len(named)), "0.1%", met)
    row("The same: own photos missed", share(sum(missed), len(missed)))


def rise_elsewhere(bundle: Path) -> None:
    """The check that the least raise of thresholds rests on: strangers at cameras that the method never saw."""
    networks = Networks.load(Bundle.open(bundle))
    found = [networks.finder.in_photo(read_photo(photos[0])) for photos in people_in(data() / "lfw").values()]
    faces = [networks.experts.describe({"visible": View(each.image, each.face.landmarks)}) for each in found if each]
    _, fused, plain = networks.bundle.design.matchers
    tails = [
        closest_pairs(each, [np.array([face[name] for face in faces]) for name in each.experts])
        for each in (fused, plain)
    ]
    rise = tails[0][:1000].mean() / tails[1][:1000].mean() - 1
    raised = fused.calibration.scores[-1] / plain.calibration.scores[-1] - 1
    row(
        f"The rise of the highest 1,000 of {len(tails[0]):,} LFW strangers' scores",
        f"{rise:.1%}",
        f"{raised:.1%}",
        rise <= raised,
    )


def main() -> None:
    people = people_in(data() / "yale-b")
    counts: dict[str, Counter[str]] = {"standard": Counter(), "with synthesis": Counter()}
    with TemporaryDirectory() as scratch:
        for fold in range(FOLDS):
            tested, folder = list(people)[fold::FOLDS], Path(scratch) / str(fold)
            bundle = trained_bundle([name for name in people if name not in tested], folder)
            side_light({name: [in_a_border(each, folder) for each in people[name]] for name in tested}, bundle, counts)
            rise_elsewhere(bundle)
            print(counts, file=sys.stderr, flush=True)
        for label, count in counts.items():
            causes = f"{count['faceless']} with no face found; {count['wrong']} wrong names"
            row(f"Lamp over 50 degrees off, {label}: missed", f"{share(count['missed'], count['all'])}; {causes}")
        fewer = 1 - counts["with synthesis"]["missed"] / counts["standard"]["missed"]
        row("Fewer misses", f"{fewer:.0%}", "40%", fewer >= 0.4)
        strangers(bundle)


if __name__ == "__main__":
    main()
