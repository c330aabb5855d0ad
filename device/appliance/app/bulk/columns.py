"""Which column of a sheet is which."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice

from appliance.app.bulk.report import ColumnReading
from appliance.app.bulk.request import Column
from appliance.app.bulk.unknown_columns import doubt_about, plain_heading
from appliance.domain.errors import ApplianceError, Cure
from appliance.tables import Layout

SAMPLE = 200  # Different values by which an unknown column is judged.
_NUMBER = "(id|number|no|nr|num)"
HEADINGS = {
    Column.NAME: "name|fullname|person|personname|displayname|employee|(employee|staff)name|cardholder(name)?",
    Column.FIRST_NAME: "(legal)?(first|given|fore)names?",
    Column.MIDDLE_NAME: "middlenames?",
    Column.LAST_NAME: "(legal)?(last|family|sur)name",
    Column.STAFF_ID: f"(staff|employee|emp|personnel|payroll|worker){_NUMBER}|id",
    Column.CARD: f"(access)?(card|badge|fob)(s|numbers|{_NUMBER})?",
    Column.FACILITY: "(card)?(facility(code)?|sitecode)|fc",
    Column.GROUP: "(access)?groups?",
    Column.FROM: "(valid)?from(date)?|start(s|date)?|firstday|datefrom|(hire|join|joining)date",
    Column.UNTIL: (
        "(valid)?(until|to|till|through)(date)?|(contract)?end(s|date)?|expir(es|y|ation)(date|on)?"
        "|last(working)?day|date(to|until|ofleaving)|(leaving|termination|exit)date"
    ),
    Column.PHOTO: "(photo|picture|image)s?(path|file|filename)?",
    Column.FACTORS: "factors?",
    Column.STATUS: "(employee|employment|staff|card|access)?status|(is)?active|enabled",
    Column.SUSPENDED: "(is)?(suspend(ed)?|blocked|disabled|inactive|terminated)",
    Column.EXTENDED: "extended",
}
_KNOWN = re.compile("|".join(f"(?P<{column}>{spellings})" for column, spellings in HEADINGS.items()))


class ColumnReader:
    """Reads headings by their spelling, except those that the operator has named."""

    def __init__(self, named: Mapping[str, Column]) -> None:
        self._named = dict(named)
        self._by_place = {int(key[1:]): column for key, column in named.items() if re.fullmatch("#[0-9]{1,5}", key)}
        self._by_heading = {_typed(key): column for key, column in named.items()}

    @property
    def layout(self) -> Layout:
        return Layout(self._column, self._complete, "a name, a first and a last name, or a staff ID")

    def readings(
        self,
        headings: Sequence[str],
        columns: Sequence[Column | None],
        rows: Sequence[Sequence[str]],
        groups: Collection[str],
    ) -> list[ColumnReading]:
        """`rows` have a cell for each heading, and `groups` are the site's."""
        present = {*map(_typed, headings), *(f"#{place}" for place in range(1, len(headings) + 1))}
        if absent := [key for key in self._named if _typed(key) not in present]:
            raise ApplianceError(f"no column is headed {absent[0]!r}; there are {', '.join(map(repr, headings[:40]))}")
        readings = []
        for place, (heading, column) in enumerate(zip(headings, columns, strict=True), 1):
            label, problem = repr(heading[:60]) if heading else f"#{place}", None
            if column is None:
                values = dict.fromkeys(row[place - 1].casefold() for row in rows if row[place - 1])
                sample = list(islice(values, SAMPLE))
                if doubt := doubt_about(heading, sample, headings, () if Column.GROUP in columns else groups):
                    problem = f"the column {label} {doubt}, so it may limit who enters"
            elif column != Column.IGNORE and (first := columns.index(column) + 1) != place:
                problem = f"two columns stand for {column}: #{first} {headings[first - 1]!r} and #{place} {heading!r}"
            readings.append(ColumnReading(place, heading, column, problem))
        return readings

    def columns(self, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[Column | None]:
        """A column that the operator has named displaces one that is only spelt like it."""
        named = [
            self._by_place.get(place) or self._by_heading.get(_typed(each)) for place, each in enumerate(headings, 1)
        ]
        spelt = [None if column in named else column for column in map(_spelt, headings)]
        for place, heading in enumerate(headings):
            if plain_heading(heading) == "facility" and _holds_words(rows, place):  # To HR, it is a building.
                spelt[place] = None
        columns = [first or second for first, second in zip(named, spelt, strict=True)]
        # Beside a first name alone, "Name" is the last name, and the other way round.
        missing = {Column.FIRST_NAME, Column.LAST_NAME} - set(columns)
        if len(missing) == 1 and Column.NAME in columns and Column.NAME not in named:
            place = columns.index(Column.NAME)
            columns[place] = missing.pop() if plain_heading(headings[place]) == "name" else Column.NAME
        return columns

    def _column(self, heading: str) -> str:
        return self._by_heading.get(_typed(heading)) or _spelt(heading) or ""

    def _complete(self, columns: Iterable[str]) -> bool:
        return not {Column.NAME, Column.LAST_NAME, Column.STAFF_ID}.isdisjoint((*columns, *self._by_place.values()))


def no_header(source: str, layout: Layout) -> ApplianceError:
    return ApplianceError(f"{source}: no header row with {layout.expected}", Cure.NAME_COLUMN)


def _holds_words(rows: Sequence[Sequence[str]], place: int) -> bool:
    values = {row[place] for row in rows if place < len(row) and row[place]}
    return bool(values) and all(re.search(r"[^\W\d]{2}", value) for value in values)


def _typed(heading: str) -> str:
    return " ".join(heading.casefold().split())


def _spelt(heading: str) -> Column | None:
    known = _KNOWN.fullmatch(plain_heading(heading))
    return Column(known.lastgroup) if known and known.lastgroup else None
