"""CSV files, in the forms that spreadsheets save, and in one that they cannot run."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

from appliance.domain.errors import ApplianceError

HEADER_WITHIN = 50  # Rows of titles and notes that may come first.
# A spreadsheet set to another separator starts a cell in the middle of ours.
_CELL_START = r"[,;\t\r\n]"
_FORMULA = "(?='*[\\s\"]{0,200}[-=+@\uff0d\uff1d\uff0b\uff20])"
_TO_GUARD, _GUARDED = re.compile(_CELL_START + _FORMULA), re.compile(f"{_CELL_START}'{_FORMULA}")


@dataclass(frozen=True)
class Row:
    """One row of a CSV file, with the line on which it starts."""

    line: int
    cells: dict[str, str]  # By column; those that are not known are left out.


@dataclass(frozen=True)
class Layout:
    """How to recognise the header of one kind of CSV file."""

    column: Callable[[str], str]  # The column that a heading stands for, or "".
    complete: Callable[[list[str]], bool]  # Whether these columns make a header.
    expected: str


def read_text(path: Path, most_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            return as_text(file.read(most_bytes + 1), str(path), most_bytes)
    except OSError as error:
        raise ApplianceError(f"{path}: {error.strerror}") from error


def as_text(content: bytes, source: str, most_bytes: int) -> str:
    if len(content) > most_bytes:
        raise ApplianceError(f"{source}: larger than {most_bytes // 10**6} MB")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ApplianceError(f"{source}: not UTF-8 text: save it as UTF-8 (in Excel, 'CSV UTF-8')") from error


def read_table(text: str, source: str, layout: Layout) -> tuple[list[str], Iterator[Row]]:
    """The headings as typed, and the rows below them. The header is the early row with the most known columns."""
    headers = [
        (sum(map(bool, columns)), len(cells), -line, separator, cells)
        for separator in ",;\t|"
        for line, cells in islice(_lines(text, source, separator, strict=False), HEADER_WITHIN)
        if layout.complete(columns := [layout.column(cell) for cell in cells])
    ]
    if not headers:
        raise ApplianceError(f"{source}: no header row with {layout.expected}")
    _, _, line, separator, headings = max(headers, key=lambda header: header[:3])
    return headings, _rows(_lines(text, source, separator, strict=True), -line, source, layout)


def csv_lines(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """The first line has a byte order mark, without which Excel misreads accents."""
    buffer = io.StringIO()
    buffer.write("\ufeff")
    writer = csv.writer(buffer)
    for row in rows:
        writer.writerow("" if cell is None else _guarded(cell) for cell in row)
        yield buffer.getvalue()
        buffer.seek(0)
        buffer.truncate()


def unguarded(cell: str) -> str:
    """Without the apostrophes that `csv_lines` puts before what looks like a formula."""
    return _GUARDED.sub(lambda start: start[0][0], f",{cell}")[1:]


def _guarded(cell: object) -> str:
    return _TO_GUARD.sub(lambda start: f"{start[0]}'", f",{cell}")[1:]


def _lines(text: str, source: str, separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the line on which it starts."""
    reader, line = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise ApplianceError(f"{source}, line {line}: not readable as CSV ({error})") from error


def _rows(lines: Iterator[tuple[int, list[str]]], first: int, source: str, layout: Layout) -> Iterator[Row]:
    headings = next(cells for line, cells in lines if line == first)
    columns = [layout.column(cell) for cell in headings]
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise ApplianceError(f"{source}, line {first}: two columns stand for {twice[0]}")
    for line, cells in lines:
        if any(cells[len(columns) :]):
            raise ApplianceError(f"{source}, line {line}: {len(cells)} cells, expected {len(columns)}")
        if any(cells) and [layout.column(cell) for cell in cells] != columns:
            yield Row(line, {name: cell for name, cell in zip_longest(columns, cells, fillvalue="") if name})
