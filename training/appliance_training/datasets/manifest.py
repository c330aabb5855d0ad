"""A data set as a CSV file: a row for each moment, and a column for each spectrum."""

import csv
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from appliance import tables
from appliance.domain.errors import ApplianceError
from appliance_training.datasets.labels import SPECTRUM_WORDS, condition_named
from appliance_training.datasets.model import Sample

MAX_BYTES = 200_000_000
COLUMNS: dict[str, str] = {
    **SPECTRUM_WORDS,
    **{name: name for name in ("person", "session", "light", "glasses")},
    **{"subject": "person", "lighting": "light", "illumination": "light", "eyeglasses": "glasses"},
}
SPECTRA = tuple(dict.fromkeys(SPECTRUM_WORDS.values()))


def read_text(path: Path) -> str:
    return tables.read_text(path, MAX_BYTES)


def read_manifest(path: Path) -> list[Sample]:
    layout = tables.Layout(_column, _complete, "the columns person and visible, nir or thermal")
    _, rows = tables.read_table(read_text(path), str(path), layout)
    samples: list[Sample] = []
    seen: dict[frozenset[Path], int] = {}
    spellings: dict[str, str] = {}
    for row in rows:
        line, where = row.line, f"{path}, line {row.line}"
        sample = _sample(row.cells, path.parent, where)
        # A repeated row could put one picture in both the gallery and the probes.
        if (first := seen.setdefault(frozenset(sample.paths.values()), line)) != line:
            raise ApplianceError(f"{where}: names the same pictures as line {first}")
        # Two spellings of a name would make a person their own impostor.
        person = spellings.setdefault(_plain(sample.person), sample.person)
        samples.append(replace(sample, person=person, session=_plain(sample.session).removesuffix(".0")))
    return samples


def write_manifest(path: Path, samples: Iterable[Sample]) -> None:
    """Write samples whose paths are relative to the manifest."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["person", "session", "light", "glasses", *SPECTRA])
        for sample in samples:
            # A spreadsheet would run a name that starts like a formula.
            person = re.sub(r"^(?=[=+@-])", "'", sample.person)
            glasses = "yes" if sample.condition.glasses else "no"
            files = [sample.paths[name].as_posix() if name in sample.paths else "" for name in SPECTRA]
            writer.writerow([person, sample.session, sample.condition.light, glasses, *files])


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _column(heading: str) -> str:
    return COLUMNS.get(re.sub(r"[\s_-]*(id|path|file)$", "", heading.casefold()), "")


def _complete(columns: list[str]) -> bool:
    return "person" in columns and not set(SPECTRA).isdisjoint(columns)


def _sample(cells: dict[str, str], folder: Path, where: str) -> Sample:
    paths = {name: folder / cells[name].replace("\\", "/") for name in SPECTRA if cells.get(name)}
    if not cells.get("person") or not paths:
        raise ApplianceError(f"{where}: names no {'person' if paths else 'picture'}")
    for picture in paths.values():
        try:
            picture.stat()
        except (OSError, ValueError) as error:
            raise ApplianceError(f"{where}: cannot find {str(picture)!r}") from error
    condition = condition_named(cells.get("light", ""), cells.get("glasses", ""), where)
    return Sample(cells["person"], cells.get("session", ""), condition, paths)
