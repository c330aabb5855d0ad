"""Which column of a sheet is which, and which of the others are too dangerous to pass over."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice

from appliance.app.bulk.cells import ADMITS, SUSPENDS
from appliance.app.bulk.report import ColumnReading
from appliance.app.bulk.request import Column
from appliance.domain.errors import ApplianceError, Cure
from appliance.tables import Layout

LONGEST_HEADING = 200
SAMPLE = 200  # Different values by which an unknown column is judged.
_NUMBER = "(id|number|no|nr|num)"
HEADINGS = {
    Column.NAME: "name|fullname|person|personname|displayname|employee|(employee|staff)name|cardholder(name)?",
    Column.FIRST_NAME: "(legal)?(first|given|fore)names?",
    Column.MIDDLE_NAME: "middlenames?",
    Column.LAST_NAME: "(legal)?(last|family|sur)name",
    Column.STAFF_ID: f"(staff|employee|emp|personnel|payroll|worker){_NUMBER}|id",
    Column.CARD: f"(access)?(card|badge|fob)(s|numbers|{_NUMBER})?",
    Column.FACILITY: "(card)?(facility|site)code|fc",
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
_HARMLESS = re.compile("birth|dob$|born|mail|phone|mobile|marital|gender|^(notes?|comments?|remarks?)$")
_LIMITING = re.compile(
    "leav|left|expir|until|valid|terminat|resign|suspen|block|disabl|revok|barred|banned|status|activ"
    "|access|group|schedule|^facility|faccode|card|badge|fob|factor"
)
_DATE = re.compile(
    r"\b[0-9]{1,4}([-/.])[0-9]{1,2}\1[0-9]{1,4}(?![-/.0-9])|^20[0-9]{2}[01][0-9][0-3][0-9]$"
    r"|^[0-9]{1,2}\w{0,2}[-. ]+[^\W\d]{3,9}[-., ]+[0-9]{2,4}$|^[^\W\d]{3,9}\.? [0-9]{1,2}\w{0,2},? [0-9]{4}$"
)
_MARK = re.compile("yes|no|y|n|x|0|1|true|false|ja|nein|oui|non|s[ií]|wahr|falsch|vrai|faux|[✓✔]")
_FOREIGN_STATUS = re.compile("(in)?a(ktiv|ctif|ctiv[oa]|ctief|ttiv[oa]|tiv[oa])|gesperrt|ausgetreten|suspend.*|baja")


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
        self, headings: Sequence[str], rows: Sequence[Sequence[str]], groups: Collection[str]
    ) -> list[ColumnReading]:
        """`rows` have a cell for each heading, and `groups` are the site's."""
        present = {*map(_typed, headings), *(f"#{place}" for place in range(1, len(headings) + 1))}
        if absent := [key for key in self._named if _typed(key) not in present]:
            raise ApplianceError(f"no column is headed {absent[0]!r}; there are {', '.join(map(repr, headings[:40]))}")
        columns, readings = self.columns(headings), []
        for place, (heading, column) in enumerate(zip(headings, columns, strict=True), 1):
            label, problem = repr(heading[:60]) if heading else f"#{place}", None
            if column is None:
                values = dict.fromkeys(row[place - 1].casefold() for row in rows if row[place - 1])
                if doubt := _doubt(heading, list(islice(values, SAMPLE)), () if Column.GROUP in columns else groups):
                    problem = f"the column {label} is not understood, and {doubt}, so it may limit who enters"
            elif column != Column.IGNORE and (first := columns.index(column) + 1) != place:
                problem = f"two columns stand for {column}: #{first} {headings[first - 1]!r} and #{place} {heading!r}"
            readings.append(ColumnReading(place, heading, column, problem))
        return readings

    def columns(self, headings: Sequence[str]) -> list[Column | None]:
        """A column that the operator has named displaces one that is only spelt like it."""
        named = [
            self._by_place.get(place) or self._by_heading.get(_typed(each)) for place, each in enumerate(headings, 1)
        ]
        spelt = [None if column in named else column for column in map(_spelt, headings)]
        columns = [first or second for first, second in zip(named, spelt, strict=True)]
        # Beside a first name alone, "Name" is the last name, and the other way round.
        missing = {Column.FIRST_NAME, Column.LAST_NAME} - set(columns)
        if len(missing) == 1 and Column.NAME in columns and Column.NAME not in named:
            place = columns.index(Column.NAME)
            columns[place] = missing.pop() if _plain(headings[place]) == "name" else Column.NAME
        return columns

    def _column(self, heading: str) -> str:
        return self._by_heading.get(_typed(heading)) or _spelt(heading) or ""

    def _complete(self, columns: Iterable[str]) -> bool:
        return not {Column.NAME, Column.LAST_NAME, Column.STAFF_ID}.isdisjoint((*columns, *self._by_place.values()))


def no_header(source: str, layout: Layout) -> ApplianceError:
    return ApplianceError(f"{source}: no header row with {layout.expected}", Cure.NAME_COLUMN)


def _doubt(heading: str, values: list[str], groups: Collection[str]) -> str | None:
    """Why an unknown column may be one without which people would get more access than was meant."""
    plain = _plain(heading)
    if not values or _HARMLESS.search(plain):
        return None
    if any(_DATE.search(value[:LONGEST_HEADING]) for value in values):
        return "holds dates"
    # One letter or digit among other values may be an initial or a count.
    if all(map(_MARK.fullmatch, values)) or any(len(value) > 2 and _MARK.fullmatch(value) for value in values):
        return "holds yes or no"
    if any(words.fullmatch(value) for words in (ADMITS, SUSPENDS, _FOREIGN_STATUS) for value in values):
        return "holds a status"
    if not {group.casefold() for group in groups}.isdisjoint(values):
        return "holds the names of groups"
    if _LIMITING.search(plain) and (not plain.startswith("facility") or all(map(str.isdecimal, values))):
        return "is headed like a card or a term of access"
    return None


def _typed(heading: str) -> str:
    return " ".join(heading.casefold().split())


def _plain(heading: str) -> str:
    return re.sub(r"\(.{0,40}\)|[\W_]", "", heading[:LONGEST_HEADING].casefold().replace("#", "no"))


def _spelt(heading: str) -> Column | None:
    known = _KNOWN.fullmatch(_plain(heading))
    return Column(known.lastgroup) if known and known.lastgroup else None
