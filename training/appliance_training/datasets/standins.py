"""Simulated paired data sets, made from a Yale B style folder."""

import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from appliance.arrays import Pixels
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Spectrum
from appliance.imaging.simulated_thermal import Glasses, as_thermal
from appliance_training.datasets import yale
from appliance_training.datasets.manifest import write_manifest
from appliance_training.datasets.model import FRONTAL, Condition, DataSet, Sample
from appliance_training.datasets.reading import DESCRIPTION, MANIFEST, read_dataset
from appliance_training.progress import Progress, silent

NEAR_FRONTAL = 13  # Degrees between lamp and camera, for pictures that stand for infrared.
NIR_FARTHEST = 78
THERMAL_FARTHEST = 65
LATERAL_AZIMUTH = 35
SESSIONS = 4


@dataclass(frozen=True)
class _Pair:
    name: str
    session: str
    condition: Condition
    visible: Pixels
    infrared: Pixels | None


@dataclass(frozen=True)
class Simulation:
    """A data set whose infrared side was made from visible pictures."""

    dataset: DataSet
    skipped: tuple[str, ...]  # People who lack the lamp positions that are needed.


def _nir_pairs(pictures: list[yale.Lit], random: np.random.Generator) -> Iterator[_Pair]:
    """Active NIR is frontal light whatever the room does. Lamps are dealt out evenly to the sessions."""
    frontal = [lit.read() for lit in pictures if lit.angle <= NEAR_FRONTAL]
    side_lit = [lit for lit in pictures if NEAR_FRONTAL < lit.angle <= NIR_FARTHEST]
    side_lit.sort(key=lambda lit: (lit.azimuth, lit.elevation))
    for index, lit in enumerate(side_lit if frontal else ()):
        partner = frontal[random.integers(len(frontal))]
        yield _Pair(lit.path.stem, str(index % SESSIONS + 1), Condition(lit.light), lit.read(), partner)
    # Too dark for the paper's method, but a door meets such light, and synthesis on the deep vectors learns from it.
    for index, lit in enumerate(lit for lit in pictures if side_lit and frontal and lit.angle > NIR_FARTHEST):
        yield _Pair(lit.path.stem, str(index % SESSIONS + 1), Condition(lit.light), lit.read(), None)


def _thermal_pairs(pictures: list[yale.Lit], random: np.random.Generator) -> Iterator[_Pair]:
    """No source picture serves two conditions, so none is ever in both a gallery and its probes."""
    conditions = [Condition(*each) for each in product((FRONTAL, "lateral"), (False, True))]
    frontal = [lit.read() for lit in pictures if lit.angle <= NEAR_FRONTAL]
    if len(frontal) < len(conditions):
        return
    random.shuffle(frontal)
    glasses = Glasses.drawn(random)
    usable = [
        lit
        for lit in pictures
        if NEAR_FRONTAL < lit.angle <= THERMAL_FARTHEST
        and (lit.light == FRONTAL or abs(lit.azimuth) >= LATERAL_AZIMUTH)
    ]
    for place, condition in enumerate(conditions):
        sources = frontal[place :: len(conditions)]
        # A lamp and its mirror image go together, so that each condition is lit from both sides.
        lamps = sorted({(abs(lit.azimuth), lit.elevation) for lit in usable if lit.light == condition.light})
        mine = lamps[condition.glasses :: 2]
        for index, lit in enumerate(lit for lit in usable if (abs(lit.azimuth), lit.elevation) in mine):
            worn = glasses if condition.glasses else None
            visible = worn.in_visible_light(lit.read()) if worn else lit.read()
            thermal = as_thermal(sources[index % len(sources)], worn, random)
            yield _Pair(lit.path.stem, "1", condition, visible, thermal)


_MAKERS: dict[Spectrum, Callable[[list[yale.Lit], np.random.Generator], Iterator[_Pair]]] = {
    "nir": _nir_pairs,
    "thermal": _thermal_pairs,
}


def simulate(spectrum: Spectrum, source: Path, out: Path, progress: Progress = silent, seed: int = 0) -> Simulation:
    """Write a stand-in into `out`, which must be new or empty. It appears whole or not at all."""
    try:
        people = yale.lit_pictures(source)
        if not people:
            raise ApplianceError(
                f"{source}: expected a folder for each person, with Yale B names such as A+035E-20.pgm"
            )
        if out.exists() and any(out.iterdir()):
            raise ApplianceError(f"{out}: is not empty: name a new folder")
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out.parent, prefix=".") as scratch:
            draft = Path(scratch) / "draft"
            made = {}
            for person, pictures in people.items():
                made[person] = list(_write_person(spectrum, person, pictures, draft, seed))
                progress(f"Simulating {spectrum}", len(made), len(people))
            if not any(made.values()):
                raise ApplianceError(
                    f"{source}: too few lamp positions: collect, for each person, four pictures lit from "
                    f"within {NEAR_FRONTAL} degrees of the camera and several lit from each side"
                )
            write_manifest(draft / MANIFEST, [sample for samples in made.values() for sample in samples])
            (draft / DESCRIPTION).write_text(f"simulated = true\neyes = {json.dumps(yale.EYES)}\n")
            out.mkdir(exist_ok=True)
            for entry in sorted(draft.iterdir()):
                entry.rename(out / entry.name)
    except OSError as error:
        raise ApplianceError(f"{error.filename or out}: {error.strerror}") from error
    return Simulation(read_dataset(out), tuple(person for person, samples in made.items() if not samples))


def _write_person(spectrum: Spectrum, person: str, pictures: list[yale.Lit], out: Path, seed: int) -> Iterator[Sample]:
    # Seeded by the name, so that a person's pictures do not depend on who else is there.
    random = np.random.default_rng(zlib.crc32(person.encode(), seed))
    for pair in _MAKERS[spectrum](pictures, random):
        sides: dict[Spectrum, Pixels] = {"visible": pair.visible}
        if pair.infrared is not None:
            sides[spectrum] = pair.infrared
        paths = {side: Path(side, person, f"{pair.name}.png") for side in sides}
        for side, picture in sides.items():
            (out / paths[side]).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(picture).save(out / paths[side], compress_level=1)
        yield Sample(person, pair.session, pair.condition, paths)


@contextmanager
def paired(dataset: DataSet, spectrum: Spectrum, progress: Progress = silent) -> Iterator[DataSet]:
    """The data set itself or, for a Yale B style folder, a stand-in whose files last as long as the block."""
    visible_only = all(sample.paths.keys() == {"visible"} for sample in dataset.samples)
    if not (visible_only and dataset.source.is_dir() and yale.lit_pictures(dataset.source)):
        yield dataset
        return
    with TemporaryDirectory() as scratch:
        made = simulate(spectrum, dataset.source, Path(scratch) / spectrum, progress).dataset
        yield replace(made, source=dataset.source, eyes=dataset.eyes or made.eyes)
