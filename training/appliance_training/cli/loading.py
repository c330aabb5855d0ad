"""Loading a data set for a command, and telling the user what is wrong with it. Import it inside commands."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from appliance.cli.output import warn
from appliance.domain.kinds import Spectrum
from appliance_training.cli.meter import Meter
from appliance_training.datasets.crops import Crops, load_crops
from appliance_training.datasets.model import DataSet
from appliance_training.datasets.reading import read_dataset
from appliance_training.datasets.registration import badly_registered
from appliance_training.datasets.standins import paired

MOST_NAMED = 10


def data_set(source: Path, patterns: Sequence[str] | None, eyes: str | None) -> DataSet:
    return read_dataset(source, patterns or (), eyes.split(",") if eyes else None)


@contextmanager
def paired_set(
    source: Path, spectrum: Spectrum, patterns: Sequence[str] | None, eyes: str | None
) -> Iterator[tuple[DataSet, Crops]]:
    """Visible and `spectrum`. For a Yale B style folder, a stand-in is made that lasts as long as the block."""
    dataset = data_set(source, patterns, eyes)
    with paired(dataset, spectrum, Meter()) as pairs:
        crops = load_crops(pairs, ("visible", spectrum), progress=Meter())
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


def _report_flaws(crops: Crops) -> None:
    if crops.incomplete:
        warn(f"warning: {crops.incomplete} samples are left out for want of a {' or '.join(crops.spectra)} picture")
    _list("samples are left out, as no single face was found", [str(one.paths["visible"]) for one in crops.faceless])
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
