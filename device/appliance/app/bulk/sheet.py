"""People as the rows of a spreadsheet."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

from appliance.app.bulk import cells
from appliance.app.bulk.columns import ColumnReader
from appliance.app.bulk.report import BadRow, ColumnReading
from appliance.app.bulk.request import Column, ImportRequest
from appliance.app.bulk.rows import DOUBTS, NAMES, RowKind, RowSorter
from appliance.app.bulk.table import find_table
from appliance.app.people.changes import AccessChange, CredentialChange
from appliance.domain.dates import DateOrder, order_shown
from appliance.domain.errors import ApplianceError
from appliance.domain.person import Person
from appliance.domain.when import exact
from appliance.tables import RawRow, csv_lines, fault_of, unguarded

Value = TypeVar("Value")

LONGEST_PLAIN_CARD = 11  # A spreadsheet turns longer numbers into 1.23E+11.
EXPORTED = ("name", "card", "group", "from", "until", "photo", "factors", "suspended", "extended", "staff_id")


@dataclass(frozen=True)
class Line:
    """What one row of a sheet asks for. A cell that cannot be read asks for nothing."""

    number: int
    name: str  # Empty where a staff ID alone says who is meant.
    staff_id: str | None
    credentials: CredentialChange
    access: AccessChange
    photo: str
    empty: frozenset[Column]  # The columns whose cells are.


@dataclass(frozen=True)
class Sheet:
    """The rows of a spreadsheet, read but not yet compared with the site."""

    columns: tuple[ColumnReading, ...]
    dates: DateOrder | None
    lines: tuple[Line, ...]
    bad_rows: tuple[BadRow, ...]
    notes: tuple[str, ...]


def read_sheet(
    content: bytes, request: ImportRequest, groups: Collection[str] = (), enrolled: Iterable[Person] = ()
) -> Sheet:
    """Only a file with no table in it is an error. The site's groups and people help to tell what a row is."""
    reader = ColumnReader(request.columns)
    table = find_table(content, request, reader.layout)
    header, columns = table.header, reader.columns(table.header.cells, [row.cells for row in table.rows])
    sorter, rows, notes = RowSorter(table, columns, groups, enrolled), [], []
    for row in table.rows:
        if (kind := sorter.kind_of(row)) is not RowKind.OTHER:
            fault = DOUBTS.get(kind) or fault_of(row, header)
            rows.append(RawRow(row.line, (row.cells + [""] * len(columns))[: len(columns)], fault))
        else:
            notes.append(
                f"Line {row.line} is no person, and is passed over: {' '.join(filter(None, row.cells))[:60]!r}."
            )
    readings = reader.readings(header.cells, columns, [row.cells for row in rows], groups)
    notes += [
        f"The column {each.heading!r} is not used."
        for each in readings
        if each.heading and not (each.column or each.problem)
    ]

    dated = [place for place, column in enumerate(columns) if column in (Column.FROM, Column.UNTIL)]
    shown = None if request.dates else order_shown(cells.day_in(row.cells[place]) for row in rows for place in dated)
    if shown:
        notes.append(f"Dates such as 01/02/2030 are read {shown}, as the others in the sheet are written.")
    read = [_RowReader(row, columns, request.dates, shown) for row in rows]
    lines = tuple(line for each in read if (line := each.line()))
    bad_rows = tuple(bad for each in read for bad in each.bad)
    return Sheet(tuple(readings), request.dates or shown, lines, bad_rows, tuple(notes))


def write_sheet(people: Iterable[Person]) -> Iterator[str]:
    """Line by line, with the line ends. No photo is kept, so that column is empty.

    Visitors are left out, since an import would make them permanent.
    """
    return csv_lines(chain([EXPORTED], (_exported(person) for person in people if not person.visitor)))


class _RowReader:
    """Reads every cell of a row, and collects what is wrong with each."""

    def __init__(
        self, row: RawRow, columns: list[Column | None], stated: DateOrder | None, shown: DateOrder | None
    ) -> None:
        self._row, self._orders = row, (stated, shown)
        self._given = {column: unguarded(cell) for column, cell in zip(columns, row.cells, strict=True) if column}
        self._cells = dict.fromkeys(Column, "") | self._given
        parts = [self._cells[Column.NAME]] if self._cells[Column.NAME] else [self._cells[each] for each in NAMES]
        self._name_parts = list(filter(None, parts))
        self.bad: list[BadRow] = []

    def line(self) -> Line | None:
        """None if it does not say whom it is about."""
        if self._row.fault:
            self._refuse(ApplianceError(self._row.fault))
            return None
        cell, read = self._cells, self._read
        staff_id = read(cells.staff_id_in, cell[Column.STAFF_ID])
        name = read(cells.name_in, *self._name_parts) if self._name_parts or not cell[Column.STAFF_ID] else None
        identified = not self.bad
        credentials = CredentialChange(
            factors=read(cells.factors_in, cell[Column.FACTORS]),
            cards=read(cells.cards_in, cell[Column.CARD], cell[Column.FACILITY]),
        )
        access = AccessChange(
            groups=read(cells.groups_in, cell[Column.GROUP]),
            valid_from=read(cells.start_in, cell[Column.FROM], *self._orders),
            valid_until=read(cells.date_in, cell[Column.UNTIL], *self._orders),
            suspended=read(cells.suspension_in, cell[Column.STATUS], cell[Column.SUSPENDED]),
            extended=read(cells.answer_in, cell[Column.EXTENDED], Column.EXTENDED),
        )
        empty = frozenset(column for column, text in self._given.items() if not text)
        photo = cell[Column.PHOTO].replace("\\", "/")
        return Line(self._row.line, name or "", staff_id, credentials, access, photo, empty) if identified else None

    def _read(self, parse: Callable[..., Value], *arguments: object) -> Value | None:
        try:
            return parse(*arguments)
        except ApplianceError as error:
            self._refuse(error)
            return None

    def _refuse(self, error: ApplianceError) -> None:
        self.bad.append(BadRow.of(self._row.line, " ".join(self._name_parts)[:60], error))


def _exported(person: Person) -> tuple[object, ...]:
    cards = "; ".join(person.valid_cards)
    if len(person.valid_cards) == 1 and len(cards) > LONGEST_PLAIN_CARD:
        cards = f"'{cards}"
    start, end = (when and exact(when) for when in (person.valid_from, person.valid_until))
    suspended, extended = ("yes" if mark else "no" for mark in (person.suspended, person.extended))
    groups = cells.as_text("; ".join(person.groups))
    if groups.casefold() == cells.NONE:
        groups += ";"  # A group of this name must not read back as no group.
    name, staff_id = cells.as_text(person.name), person.staff_id and cells.as_text(person.staff_id)
    return name, cards, groups, start, end, None, person.factors, suspended, extended, staff_id
