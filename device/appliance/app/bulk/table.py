"""Finding the table of people in a file: its header, and which rows are titles, totals and the like."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from appliance.app.bulk import cells
from appliance.app.bulk.columns import no_header
from appliance.app.bulk.request import Column, ImportRequest
from appliance.app.bulk.workbook import is_workbook, read_workbook
from appliance.domain.dates import DateOrder
from appliance.domain.errors import ApplianceError, Cure
from appliance.tables import Layout, RawRow, as_text, csv_rows, find_csv_header, find_header, require_size

MOST_BYTES = 20 * 10**6
MOST_ROWS = 50_000
MOST_LINES = 4 * MOST_ROWS  # That hold anything. It refuses a vast file before it is parsed.
MOST_TITLES = 5  # More lone cells than this above the header are names.
NAMES = (Column.NAME, Column.FIRST_NAME, Column.MIDDLE_NAME, Column.LAST_NAME)
TERMS = (Column.GROUP, Column.FROM, Column.UNTIL, Column.FACTORS, Column.STATUS, Column.SUSPENDED)
_FENCE = re.compile(r"^[ \t]*(?:```|~~~).*$", re.MULTILINE)
_RULE = re.compile(r"[-=_:*+ ]*|sep=.?")
_STAFF = "(employees|staff|people|persons|records|rows|headcount|count|cards|active|inactive)"
_TOTAL = re.compile(
    rf"\W*((grand|sub)\W?)?(totals?|totale|totaal|sum|summe|gesamt|count|headcount)( (number )?(of )?{_STAFF})?[\W0-9]*"
    rf"{_STAFF}?|[0-9]+ {_STAFF}\b.*|(sub)?total ?[:(].*|.* (sub)?total"
)
_REMARK = re.compile(
    r":$|^(#|//|\*)|^(notes?|source):|\bpage [0-9]|\b(exported|generated|printed|created|updated|confidential|report)\b"
)
_TITLE = re.compile(r"\b(list|export|roster|staff|employees|date|as of|company|department|period)\b")


@dataclass(frozen=True)
class Table:
    """A header, and all other rows that hold anything, above it or below."""

    header: RawRow
    rows: list[RawRow]


def find_table(content: bytes, request: ImportRequest, layout: Layout) -> Table:
    require_size(content, request.source, MOST_BYTES)
    header, rows = (_in_workbook if is_workbook(content) else _in_csv)(content, request, layout)
    rows = [row for row in rows if row.fault or not all(map(_RULE.fullmatch, row.cells))]
    headings = _folded(header)
    rows = [row for row in rows if _folded(row) != headings]  # The header may be repeated on each page.
    if len(rows) > MOST_ROWS:
        raise _too_long(request.source)
    return Table(header, rows)


class PersonRows:
    """Tells the rows of people from the others. Ask it of each row in turn."""

    def __init__(self, header: RawRow, columns: Sequence[Column | None], groups: Collection[str]) -> None:
        self._header, self._columns = header, columns
        self._groups = {group.casefold() for group in groups}
        self._titles = 0
        self._begun = False  # Titles come before the first person.

    def is_person(self, row: RawRow) -> bool:
        filled = [cell.casefold()[:300] for cell in row.cells if cell]
        if row.fault:
            return True
        by_column = dict(zip(self._columns, row.cells, strict=False))
        name = " ".join(filter(None, (by_column.get(column) for column in NAMES))).casefold()[:300]
        if _TOTAL.fullmatch(name) or (_TOTAL.fullmatch(filled[0]) and (not name or name.isdecimal())):
            # A total has counts, where somebody called Sum has a group, a date or a status.
            return bool(self._fitting({key: cell for key, cell in by_column.items() if key in TERMS and len(cell) > 1}))
        if len(filled) == 1 and _REMARK.search(filled[0]):
            return False
        if row.line > self._header.line or self._begun:
            return True
        # Sorting a sheet with its header puts people above it.
        fitting, titled = self._fitting(by_column), _REMARK.search(filled[0]) or _TITLE.search(filled[0])
        likely = fitting or len(filled) >= 3 or self._titles >= MOST_TITLES
        self._begun = fitting >= 2 or bool(name and likely and not titled)
        self._titles += not titled
        return self._begun

    def _fitting(self, row: Mapping[Column | None, str]) -> int:
        """How many cells hold what their column is for."""
        checks: dict[Column, Callable[[str], object]] = {
            Column.CARD: cells.cards_in,
            Column.STAFF_ID: lambda cell: re.fullmatch(r"\S*[0-9]\S*", cell[:80]),
            Column.GROUP: lambda cell: self._groups.intersection(cells.groups_in(cell.casefold()) or ()) or None,
            Column.FROM: _any_date,
            Column.UNTIL: _any_date,
            Column.PHOTO: lambda cell: re.search(r"\w[./\\]\w", cell),
            Column.FACTORS: cells.factors_in,
            Column.STATUS: lambda cell: cells.suspension_in(cell, ""),
            Column.SUSPENDED: lambda cell: cells.suspension_in("", cell),
            Column.EXTENDED: lambda cell: cells.answer_in(cell, ""),
        }
        return sum(_passes(check, row[column]) for column, check in checks.items() if row.get(column))


def _any_date(cell: str) -> object:
    return _passes(lambda typed: cells.date_in(typed, DateOrder.day_first), cell) or cells.date_in(
        cell, DateOrder.month_first
    )


def _passes(check: Callable[[str], object], cell: str) -> bool:
    try:
        return check(cell) is not None
    except ApplianceError:
        return False


def _in_csv(content: bytes, request: ImportRequest, layout: Layout) -> tuple[RawRow, list[RawRow]]:
    text = _within_fences(as_text(content, request.source, MOST_BYTES))
    if sum(1 for _ in re.finditer(r"\w[^\r\n]*", text)) > MOST_LINES:
        raise _too_long(request.source)
    found = find_csv_header(text, layout)
    if found is None:
        raise no_header(request.source, layout)
    header, separator = found
    return header, [row for row in csv_rows(text, separator) if row.fault or any(row.cells)]


def _within_fences(text: str) -> str:
    """Text copied from a chat or a wiki has Markdown's fences around the table. Lines keep their numbers."""
    parts = _FENCE.split(text)
    if len(parts) == 3:
        parts[0] = re.sub(r"[^\r\n]", "", parts[0])
        parts[2] = re.sub(r"(?m)^[^,;\t|\n]*$", "", parts[2])  # What may be a further row is never dropped.
    return "".join(parts)


def _in_workbook(content: bytes, request: ImportRequest, layout: Layout) -> tuple[RawRow, list[RawRow]]:
    worksheets, source = read_workbook(content, request.source), request.source
    chosen = [name for name in worksheets if name.casefold() == (request.worksheet or name).casefold()]
    if request.worksheet and not chosen:
        names = ", ".join(map(repr, worksheets))
        raise ApplianceError(f"{source}: no worksheet {request.worksheet!r} among {names}", Cure.NAME_WORKSHEET)
    tables = {}
    for name in chosen:
        rows = [RawRow(line, row) for line, row in enumerate(worksheets[name], 1) if any(row)]
        if len(rows) > MOST_LINES:
            raise _too_long(source)
        if header := find_header(rows, layout):
            tables[name] = header.row, rows
    if not tables:
        raise no_header(source, layout)
    if len(tables) > 1:
        raise ApplianceError(
            f"{source}: the worksheets {', '.join(map(repr, tables))} list people", Cure.NAME_WORKSHEET
        )
    return tables.popitem()[1]


def _folded(row: RawRow) -> list[str]:
    return [cell.casefold() for cell in row.cells if cell]


def _too_long(source: str) -> ApplianceError:
    return ApplianceError(f"{source}: more than {MOST_ROWS} rows; split it")
