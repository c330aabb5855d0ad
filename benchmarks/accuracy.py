"""Error rates at default settings, through `enroll` and `verify`. Name some parts to run only those."""

import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from harness import data, new_site, people_in, row, share


def one_person(first: str, second: str) -> bool:
    """LFW lists a few people under two names, such as Wang_Nan and Nan_Wang. These pairs are model-labelled."""
    aliases = [
        {"Choi_Sung-hong", "Sung_Hong_Choi"},
        {"Joseph_Blatter", "Sepp_Blatter"},
        {"Nan_Wang", "Wang_Nan"},
        {"John_Gruden", "Jon_Gruden"},
    ]
    return first == second or {first, second} in aliases


def clips() -> None:
    people = people_in(data() / "clips")
    with new_site() as site:
        for name in "ab":
            site("enroll", name, people[name][0], "--consent", "benchmark")

        def opened_for(clip: Path) -> list[str]:
            return [line["person"] for line in site.json("run", "--camera", clip) if line.get("granted")]

        own = [opened_for(clip) == [name] for name in "ab" for clip in people[name][1:]]
        others = [bool(opened_for(clip)) for clip in (*people["c"], *(data() / "scenes").iterdir())]
    row("Daemon: other clips of the enrolled that open for them", share(sum(own), len(own)), "all", all(own))
    row("Daemon: a stranger's clips and scenes that open", share(sum(others), len(others)), "0", not any(others))


def lfw() -> None:
    """Three separate sites of 100, so that everyone with four photos or more is an owner once."""
    people = people_in(data() / "lfw")
    able = [name for name, photos in people.items() if len(photos) >= 4]
    missed = own = named = strangers = 0
    for part in range(3):
        owners = able[part::3][:100]
        probes = [(name, photo) for name, photos in people.items() for photo in photos[3 * (name in owners) :]]
        with new_site() as site:
            site.enrol({name: people[name][:3] for name in owners})
            lines = site.json("verify", *(photo for _, photo in probes))
        for (name, _), line in zip(probes, lines, strict=True):
            if name in owners:
                own, missed = own + 1, missed + (line["person"] != name)
            elif not any(one_person(name, owner) for owner in owners):
                strangers, named = strangers + 1, named + (line["person"] is not None)
    row("LFW, 100 people: strangers' photos named", share(named, strangers), "0.1%", named <= strangers / 1000)
    row("The same: own photos missed", share(missed, own), "1%", missed <= own / 100)


def lamp_angle(photo: Path) -> float:
    azimuth, elevation = np.radians([int(each) for each in re.findall(r"[+-]\d+", photo.stem)])
    return float(np.degrees(np.arccos(np.cos(azimuth) * np.cos(elevation))))


def yale() -> None:
    """Settings were chosen on every other person, so the others are reported apart."""
    with TemporaryDirectory() as scratch, new_site() as site:
        people = people_in(data() / "yale-b")
        for name, photos in people.items():
            people[name] = [Path(scratch) / f"{name}{photo.stem}.png" for photo in photos]
            for photo, bordered in zip(photos, people[name], strict=True):
                cv2.imwrite(str(bordered), np.pad(cv2.imread(str(photo)), ((64, 64), (64, 64), (0, 0))))
        site.enrol({name: [each for each in photos if lamp_angle(each) <= 13] for name, photos in people.items()})
        for label, names in (("tuned on", list(people)[::2]), ("the others", list(people)[1::2])):
            probes = [(name, photo) for name in names for photo in people[name] if lamp_angle(photo) > 50]
            lines = site.json("verify", *(photo for _, photo in probes))
            given = [(name, line["person"]) for (name, _), line in zip(probes, lines, strict=True)]
            missed, wrong = sum(name != got for name, got in given), sum(got not in (name, None) for name, got in given)
            figure = f"{share(missed, len(given))}; {wrong} wrong names"
            met = missed <= len(given) / 20 and not wrong
            row(f"Yale B, lamp over 50 degrees off, {label}: missed", figure, "5%, none wrong", met)


def nuaa() -> None:
    live, prints = (people_in(data() / "nuaa" / kind) for kind in ("live", "print"))
    with new_site() as site:
        site.enrol({name: sorted(takes[0].iterdir()) for name, takes in live.items()})
        probes = [(name, take) for name, takes in live.items() for take in takes[1:]]
        lines = site.json("verify", *(take for _, take in probes))
        attacks = site.json("verify", *(take for takes in prints.values() for take in takes))
    granted = sum(line["granted"] and line["person"] == name for (name, _), line in zip(probes, lines, strict=True))
    passed = sum(line["granted"] for line in attacks)
    row("NUAA: live takes granted", share(granted, len(probes)), "95%", granted >= 0.95 * len(probes))
    row("NUAA: print takes granted", share(passed, len(attacks)), "0", not passed)


def builtin() -> None:
    live = people_in(data() / "nuaa" / "live")
    true, false = [], []
    with new_site("builtin") as site:
        site.enrol({name: sorted(takes[0].iterdir()) for name, takes in live.items()})
        for name, takes in live.items():
            own = [take for take in takes[1:] if take.name.split("-")[0] == takes[0].name.split("-")[0]]
            others = [take for other, theirs in live.items() if other != name for take in theirs]
            granted = [line["granted"] for line in site.json("verify", *own, *others, "--claim", name)]
            true, false = true + granted[: len(own)], false + granted[len(own) :]
    row("builtin, NUAA: true claims of one session", share(sum(true), len(true)), "80%", np.mean(true) >= 0.8)
    row("builtin, NUAA: false claims", share(sum(false), len(false)), "3%", np.mean(false) <= 0.03)


def nir() -> None:
    people = people_in(data() / "nir")
    owners = list(people)[:6]
    probes = [(name, photo) for name, photos in people.items() for photo in photos[3 * (name in owners) :]]
    with new_site() as site:
        site.enrol({name: people[name][:3] for name in owners}, "--spectrum", "nir")
        lines = site.json("verify", *(photo for _, photo in probes), "--spectrum", "nir")
    given = [(name, line["person"]) for (name, _), line in zip(probes, lines, strict=True)]
    own = [name == got for name, got in given if name in owners]
    named = [got is not None for name, got in given if name not in owners]
    row("NIR, 6 people: own frames recognised", share(sum(own), len(own)), "97%", np.mean(own) >= 0.97)
    row("The same: strangers' frames named", share(sum(named), len(named)), "0", not any(named))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (clips, lfw, yale, nuaa, builtin, nir)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
