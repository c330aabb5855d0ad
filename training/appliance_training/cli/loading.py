"""Loading a data set for a command, and telling the user what is wrong with it. Import it inside commands."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from appliance.app.models.choice import chosen_bundle
from appliance.capture.photos import entries_in, photos_in
from appliance.cli.output import warn
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Spectrum
from appliance_training.cli.meter import Meter
from appliance_training.datasets.crops import Crops, load_crops
from appliance_training.datasets.faces import LeftOut
from appliance_training.datasets.model import Condition, DataSet, Sample
from appliance_training.datasets.reading import read_dataset
from appliance_training.datasets.registration import badly_registered
from appliance_training.datasets.standins import paired
from appliance_training.deep.fusion import vector_pairs

MOST_NAMED = 10
FEWEST_STRANGERS, MOST_STRANGERS = 20, 4000  # People; photos, of which an even sample is taken.


def data_set(source: Path, patterns: Sequence[str] | None, eyes: str | None) -> DataSet:
    return read_dataset(source, patterns or (), eyes.split(",") if eyes else None)


@contextmanager
def paired_set(
    source: Path,
    spectrum: Spectrum,
    patterns: Sequence[str] | None,
    eyes: str | None,
    jitter: np.random.Generator | None = None,
) -> Iterator[tuple[DataSet, Crops]]:
    """Visible and `spectrum`. For a Yale B style folder, a stand-in is made that lasts as long as the block."""
    dataset = data_set(source, patterns, eyes)
    with paired(dataset, spectrum, Meter()) as pairs:
        crops = load_crops(pairs, ("visible", spectrum), progress=Meter(), jitter=jitter)
        if pairs is dataset:  # Else they are files of our own making.
            _report_flaws(crops)
        yield pairs, crops


def paired_crops(source: Path, spectrum: Spectrum, patterns: Sequence[str] | None, eyes: str | None) -> Crops:
    with paired_set(source, spectrum, patterns, eyes) as (_, crops):
        return crops


def visible_crops(source: Path) -> Crops:
    crops = load_crops(read_dataset(source), ("visible",), progress=Meter())
    _report_flaws(crops)
    return crops


def paired_vectors(source: Path, patterns: Sequence[str] | None, eyes: str | None, models: Path | None) -> Crops:
    """The standard network's vectors of visible and NIR pictures."""
    with chosen_bundle("standard", models) as choice, paired(data_set(source, patterns, eyes), "nir", Meter()) as pairs:
        vectors = vector_pairs(pairs, choice.networks, Meter())
    report_left_out(vectors.left_out)
    return vectors


def strangers_in(folder: Path) -> DataSet:
    """A folder for each person, or loose photos that each show someone else."""
    if not folder.is_dir():
        raise ApplianceError(f"--strangers {folder}: expected a folder of photos")
    if any(map(Path.is_dir, entries_in(folder))):
        strangers = read_dataset(folder)
    else:
        loose = (Sample(path.name, "", Condition(), {"visible": path}) for path in photos_in(folder))
        strangers = DataSet(folder, tuple(loose))
    samples = tuple(sample for sample in strangers.samples if "visible" in sample.paths)
    require_strangers(folder, (sample.person for sample in samples))
    return replace(strangers, samples=samples[:: -(-len(samples) // MOST_STRANGERS)])


def require_strangers(folder: Path, people: Iterable[str]) -> None:
    if (count := len(set(people))) < FEWEST_STRANGERS:
        raise ApplianceError(
            f"--strangers {folder}: expected the faces of at least {FEWEST_STRANGERS} people, not {count}"
        )


def report_left_out(left_out: LeftOut) -> None:
    _list("pictures are left out, as they are damaged", left_out.damaged)
    faceless = [str(sample.path) for sample in left_out.faceless]
    _list("samples are left out, as no single face was found", faceless)


def _report_flaws(crops: Crops) -> None:
    if crops.incomplete and not crops.simulated:  # A stand-in leaves its darkest pictures unpaired on purpose.
        warn(f"warning: {crops.incomplete} samples are left out for want of a {' or '.join(crops.spectra)} picture")
    report_left_out(crops.left_out)
    if len(crops.spectra) == 2:
        offsets = [
            f"{one.sample.paths[crops.spectra[1]]}: {one.right:+} across and {one.down:+} down, in a 48x64 crop"
            for one in badly_registered(crops)
        ]
        _list("pairs look badly registered, which spoils training: register them or remove them", offsets)


def _list(what: str, lines: list[str]) -> None:
    if lines:
        warn(f"warning: {len(lines)} {what}")
        for line in lines[:MOST_NAMED] + ["..."] * (len(lines) > MOST_NAMED):
            warn(f"  {line}")
