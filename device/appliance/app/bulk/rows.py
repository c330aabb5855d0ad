"""Which rows of a table are people, and which are titles, totals and the like. One that may be either is a bad row."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from enum import Enum, auto
from functools import partial

from appliance.app.bulk import cells
from appliance.app.bulk.request import Column
from appliance.app.bulk.table import Table
from appliance.domain.dates import DateOrder
from appliance.domain.errors import ApplianceError
from appliance.domain.person import Person, search_key
from appliance.tables import RawRow

MOST_TITLES = 5  # More lone cells than this above the header are names.
LONGEST_CELL = 300
SMALL_NUMBER = 999  # Beside a word such as "total", it is a count.
NAMES = (Column.NAME, Column.FIRST_NAME, Column.MIDDLE_NAME, Column.LAST_NAME)
WORDED_TERMS = frozenset((Column.GROUP, Column.FACTORS, Column.STATUS, Column.SUSPENDED))
TERMS = WORDED_TERMS | {Column.FROM, Column.UNTIL}
_STAFF = "(employees|staff|people|persons|records|rows|headcount|count|cards|active|inactive)"
_TOTAL = re.compile(
    rf"\W*((grand|sub)\W?)?(totals?|totale|totaal|sum|summe|gesamt|count|headcount)( (number )?(of )?{_STAFF})?[\W0-9]*"
    rf"{_STAFF}?|[0-9]+ {_STAFF}\b.*|(sub)?total ?[:(].*|.* (sub)?total"
)
_TOTAL_WORD = re.compile(
    r"\b((sub|eind)?tota(a?l|l[eis]|ux|lt)|\w*(gesamt|ergebnis)\w*|\w*summe|\w*anzahl|aantal|head ?count|effectifs?"
    r"|average|razem|celkem|итого|всего)\b|\b(number|no\.?|count|sum|#) of\b|\b(nombre|n[uú]mero) d[e'i]|. count\W*$"
    rf"|^(all|count|sum) {_STAFF}|[合总總小][计計]"
)
_NAME_OR_TOTAL = re.compile(r"\b(sum|suma|summa|soma|somme|count|mean|result)\b")
_REMARK = re.compile(
    r":$|^(#|//|\*)|^(notes?|source):|\bpage [0-9]|\b(exported|generated|printed|created|updated|confidential|report)\b"
)
_TITLE = re.compile(
    r"\b(export|roster|staff|employees|as of|company|department|period)\b|^(list|date|status|filter)\b"
    r"|\b(employee|personnel|people|member|user|access|card|badge|phone|run|print|effective) (list|date)\b"
)
_NAME_OR_TITLE = re.compile(r"\b(list|date)\b")


class RowKind(Enum):
    """What a row of a table is."""

    PERSON = auto()
    OTHER = auto()
    PERSON_OR_TOTAL = auto()
    PERSON_OR_TITLE = auto()


DOUBTS = {
    RowKind.PERSON_OR_TOTAL: "this may be a total or a person; delete the row, or enrol the person first",
    RowKind.PERSON_OR_TITLE: "this may be a title or a person; delete the row, or move it below the header",
}


class RowSorter:
    """Tells the rows of people from the others. Ask it of each row in turn."""

    def __init__(
        self, table: Table, columns: Sequence[Column | None], groups: Collection[str], enrolled: Iterable[Person]
    ) -> None:
        self._table, self._columns = table, columns
        self._groups = {group.casefold() for group in groups}
        self._enrolled = {_in_any_order(key) for each in enrolled for key in (each.name, each.staff_id) if key}
        self._titles = 0
        self._people = self._in_section = 0  # So far, and since the last row that was none.
        self._numbered_from_one = False  # Then a small card or staff ID is no sign of a total.

    def kind_of(self, row: RawRow) -> RowKind:
        by_column = dict(zip(self._columns, row.cells, strict=False))
        name = " ".join(filter(None, (by_column.get(column) for column in NAMES))).casefold()[:LONGEST_CELL]
        keys = (name, by_column.get(Column.CARD, ""), by_column.get(Column.STAFF_ID, ""))
        numbers = [int(key) for key in keys if re.fullmatch("0|[1-9][0-9]{0,40}", key)]
        kind = RowKind.PERSON if row.fault else self._kind_of(row, by_column, name, numbers)
        if kind is RowKind.PERSON:
            self._people, self._in_section = self._people + 1, self._in_section + 1
            self._numbered_from_one |= any(number <= len(self._table.rows) for number in numbers)
        else:
            self._in_section = 0
        return kind

    def _kind_of(self, row: RawRow, by_column: Mapping[Column | None, str], name: str, numbers: list[int]) -> RowKind:
        filled = [cell.casefold()[:LONGEST_CELL] for cell in row.cells if cell]
        total = self._as_total(by_column, name if name and not name.isdecimal() else filled[0], numbers)
        if total and _in_any_order(name) not in self._enrolled:
            return total
        if len(filled) == 1 and _REMARK.search(filled[0]):
            return RowKind.OTHER
        if row.line > self._table.header.line or self._people:
            return RowKind.PERSON
        return self._above_header(by_column, name, filled)

    def _as_total(self, by_column: Mapping[Column | None, str], label: str, numbers: list[int]) -> RowKind | None:
        """A total has counts, where somebody called Sum has a group, a date or a status."""
        worded, named = _TOTAL_WORD.search(label), _NAME_OR_TOTAL.search(label)
        # In any language, a total is the number of rows above it.
        counts = {self._people, self._in_section} - {0, 1}
        counted = not self._numbered_from_one and not counts.isdisjoint(numbers)
        if not (worded or named or counted or _TOTAL.fullmatch(label)):
            return None
        if self._fitting({key: cell for key, cell in by_column.items() if key in TERMS and len(cell) > 1}):
            return RowKind.PERSON_OR_TOTAL if worded else None
        small = all(number <= max(SMALL_NUMBER, len(self._table.rows)) for number in numbers)
        if _TOTAL.fullmatch(label) or (worded and small):
            return RowKind.OTHER
        few = any(number <= len(self._table.rows) for number in numbers) and not self._numbered_from_one
        return RowKind.PERSON_OR_TOTAL if worded or counted or few else None

    def _above_header(self, by_column: Mapping[Column | None, str], name: str, filled: list[str]) -> RowKind:
        """Sorting a sheet with its header puts people above it."""
        fitting, first = self._fitting(by_column), filled[0]
        if len(fitting) >= 2 or (fitting & WORDED_TERMS and not (first.endswith(":") or _TITLE.search(name))):
            return RowKind.PERSON
        if _REMARK.search(first):
            return RowKind.OTHER
        if not self._enrolled.isdisjoint(map(_in_any_order, (name, by_column.get(Column.STAFF_ID, "")))):
            return RowKind.PERSON
        if _TITLE.search(name or first):
            return RowKind.OTHER
        if _TITLE.search(first) or _NAME_OR_TITLE.search(name):
            return RowKind.PERSON_OR_TITLE if fitting else RowKind.OTHER
        likely = fitting or len(filled) >= 3 or self._titles >= MOST_TITLES
        self._titles += 1
        return RowKind.PERSON if name and likely else RowKind.OTHER

    def _fitting(self, row: Mapping[Column | None, str]) -> set[Column]:
        """The columns whose cells hold what they are for."""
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
        return {column for column, check in checks.items() if row.get(column) and _passes(check, row[column])}


def _any_date(cell: str) -> object:
    return any(_passes(partial(cells.start_in, stated=order), cell) for order in DateOrder) or None


def _passes(check: Callable[[str], object], cell: str) -> bool:
    try:
        return check(cell) is not None
    except ApplianceError:
        return False


def _in_any_order(name: str) -> str:
    return " ".join(sorted(search_key(name[:LONGEST_CELL]).split()))
