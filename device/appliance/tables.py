"""CSV files, in the forms that spreadsheets save, and in one that they cannot run."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, repeat, zip_longest
from pathlib import Path

from appliance.domain.errors import ApplianceError

HEADER_WITHIN = 50  # Rows of titles and notes that may come first.
SEPARATORS = ",;\t|"
OPEN_QUOTE = "a quotation mark is left open, and would swallow the rows after it"
# A spreadsheet set to another separator starts a cell in the middle of ours.
_CELL_START = r"[,;\t\r\n]"
_FORMULA = "(?='*[\\s\"]{0,200}[-=+@\uff0d\uff1d\uff0b\uff20])"
_TO_GUARD, _GUARDED = re.compile(_CELL_START + _FORMULA), re.compile(f"{_CELL_START}'{_FORMULA}")
_PLAIN = re.compile(r'\w[^,;\t\r\n"]*')  # As most cells are. It needs neither a guard nor quotes.


@dataclass(frozen=True)
class RawRow:
    """The cells of one row by position, with the line on which it starts."""

    line: int
    cells: list[str]
    fault: str | None = None  # Why they cannot be trusted.


@dataclass(frozen=True)
class Header:
    """The row that names the columns. Of several that might, the one of highest rank does."""

    row: RawRow
    known: int  # How many of its headings are.

    @property
    def rank(self) -> tuple[int, int, int]:
        return self.known, len(self.row.cells), -self.row.line


@dataclass(frozen=True)
class Row:
    """One row of a CSV file, with the line on which it starts."""

    line: int
    cells: dict[str, str]  # By column; those that are not known are left out.


@dataclass(frozen=True)
class Layout:
    """How to recognise the header of one kind of table."""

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
    require_size(content, source, most_bytes)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ApplianceError(f"{source}: not UTF-8 text: save it as UTF-8 (in Excel, 'CSV UTF-8')") from error


def require_size(content: bytes, source: str, most_bytes: int) -> None:
    if len(content) > most_bytes:
        raise ApplianceError(f"{source}: larger than {most_bytes // 10**6} MB")


def read_table(text: str, source: str, layout: Layout) -> tuple[list[str], Iterator[Row]]:
    """The headings as typed, and the rows below them. The first row that cannot be read is an error."""
    found = find_csv_header(text, layout, HEADER_WITHIN)
    if found is None:
        raise ApplianceError(f"{source}: no header row with {layout.expected}")
    header, separator = found
    below = (row for row in csv_rows(text, separator) if row.line > header.line)
    return header.cells, _named_rows(header, below, source, layout)


def find_header(rows: Iterable[RawRow], layout: Layout) -> Header | None:
    """The row with the most known headings."""
    headers = (
        Header(row, len(set(columns) - {""}))
        for row in rows
        if layout.complete(columns := [layout.column(cell) for cell in row.cells])
    )
    return max(headers, key=lambda header: header.rank, default=None)


def find_csv_header(text: str, layout: Layout, within: int | None = None) -> tuple[RawRow, str] | None:
    """The best header among the first rows, and the separator that gives it."""
    headers = [
        (header, separator)
        for separator in [each for each in SEPARATORS if each in text or each == ","]
        if (header := find_header(islice(csv_rows(text, separator), within), layout))
    ]
    if not headers:
        return None
    header, separator = max(headers, key=lambda each: each[0].rank)
    return header.row, separator


def csv_rows(text: str, separator: str) -> Iterator[RawRow]:
    """A row that cannot be read has a fault, and reading goes on at the line after its first."""
    lines = [*io.StringIO(text, newline=None), "\n"]  # So that an open quotation mark always runs into a next line.
    done = 0
    while done < len(lines):
        first = done
        rest = (lines[index] for index in range(first, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True)
        try:
            for cells in reader:
                if first + reader.line_num > done + 1:
                    _require_one_row(lines[done : first + reader.line_num], separator, len(cells))
                yield RawRow(done + 1, [cell.strip() for cell in cells])
                done = first + reader.line_num
        except csv.Error as error:
            fault = OPEN_QUOTE if first + reader.line_num > done + 1 else f"not readable as CSV ({error})"
            done += 1
            yield RawRow(done, [], fault)


def fault_of(row: RawRow, header: RawRow) -> str | None:
    if any(row.cells[len(header.cells) :]):
        return f"{len(row.cells)} cells, expected {len(header.cells)}"
    return row.fault


def csv_lines(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """The first line has a byte order mark, without which Excel misreads accents."""
    for mark, row in zip(chain("\ufeff", repeat("")), rows, strict=False):
        yield mark + ",".join(map(_written, row)) + "\r\n"


def unguarded(cell: str) -> str:
    """Without the apostrophes that `csv_lines` puts before what looks like a formula."""
    return _GUARDED.sub(lambda start: start[0][0], f",{cell}")[1:]


def _written(cell: object) -> str:
    text = "" if cell is None else str(cell)
    return text if not text or _PLAIN.fullmatch(text) else _quoted(_guarded(cell))


def _guarded(cell: object) -> str:
    if isinstance(cell, float):  # A negative number is no formula.
        return str(cell)
    return _TO_GUARD.sub(lambda start: f"{start[0]}'", f",{cell}")[1:]


def _quoted(cell: str) -> str:
    """LibreOffice parts cells at semicolons and tabs too, which the module `csv` would leave bare."""
    return '"' + cell.replace('"', '""') + '"' if re.search(f'{_CELL_START}|"', cell) else cell


def _require_one_row(lines: list[str], separator: str, width: int) -> None:
    """A cell may hold line breaks. But two stray quotation marks also pair up, around lines that are each a row."""
    next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    if len(counts := {line.count(separator) for line in lines if line.strip()}) == 1 and min(counts) >= max(
        width - 1, 1
    ):
        raise csv.Error(OPEN_QUOTE)


def _named_rows(header: RawRow, rows: Iterable[RawRow], source: str, layout: Layout) -> Iterator[Row]:
    columns = [layout.column(cell) for cell in header.cells]
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise ApplianceError(f"{source}, line {header.line}: two columns stand for {twice[0]}")
    for row in rows:
        if fault := fault_of(row, header):
            raise ApplianceError(f"{source}, line {row.line}: {fault}")
        if any(row.cells) and [layout.column(cell) for cell in row.cells] != columns:
            yield Row(row.line, {name: cell for name, cell in zip_longest(columns, row.cells, fillvalue="") if name})
