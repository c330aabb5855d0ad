"""A data set as a CSV file: a row for each moment, and a column for each spectrum."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from appliance.errors import ApplianceError
from appliance_training.datasets.labels import SPECTRUM_WORDS, condition_named
from appliance_training.datasets.model import Sample

MAX_BYTES = 200_000_000
HEADER_WITHIN = 50  # Rows of titles and notes that may come first.
COLUMNS: dict[str, str] = {
    **SPECTRUM_WORDS,
    **{name: name for name in ("person", "session", "light", "glasses")},
    **{"subject": "person", "lighting": "light", "illumination": "light", "eyeglasses": "glasses"},
}
SPECTRA = tuple(dict.fromkeys(SPECTRUM_WORDS.values()))


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ApplianceError(f"{path}: larger than {MAX_BYTES // 10**6} MB")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ApplianceError(f"{path}: not UTF-8 text: save it as UTF-8 (in Excel, 'CSV UTF-8')") from error
    except OSError as error:
        raise ApplianceError(f"{path}: {error.strerror}") from error


def read_manifest(path: Path) -> list[Sample]:
    try:
        header, rows = _table(path)
    except csv.Error as error:
        raise ApplianceError(f"{path}: not readable as CSV ({error})") from error
    samples: list[Sample] = []
    seen: dict[frozenset[Path], int] = {}
    spellings: dict[str, str] = {}
    for line, row in rows:
        where = f"{path}, line {line}"
        if not any(row) or _column_names(row) == header:
            continue
        if any(row[len(header) :]):
            raise ApplianceError(f"{where}: {len(row)} cells, expected {len(header)}")
        sample = _sample(dict(zip(header, row, strict=False)), path.parent, where)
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


def _column_names(row: list[str]) -> list[str]:
    return [COLUMNS.get(re.sub(r"[\s_-]*(id|path|file)$", "", cell.casefold()), "") for cell in row]


def _table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header and the numbered rows below it, under the separator that gives a header."""
    text = read_text(path)
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
        for line, row in rows:
            header = _column_names(row)
            if "person" in header and set(SPECTRA) & set(header):
                if twice := [name for name in header if name and header.count(name) > 1]:
                    raise ApplianceError(f"{path}, line {line}: two columns stand for {twice[0]}")
                return header, list(rows)
            if line >= HEADER_WITHIN:
                break
    raise ApplianceError(f"{path}: no header row with the columns person and visible, nir or thermal")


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
