"""People as the rows of a spreadsheet."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeVar

from appliance.app.people.changes import AccessChange, CredentialChange
from appliance.domain.credential import clean_card
from appliance.domain.dates import DateOrder, order_shown
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Factors
from appliance.domain.person import Person, clean_name, clean_staff_id
from appliance.domain.when import exact, split_time, standard_form
from appliance.tables import Layout, Row, as_text, csv_lines, read_table, unguarded

Choice = TypeVar("Choice")

MOST_BYTES = 20 * 10**6
MOST_ROWS = 50_000
NONE = "none"  # Takes a value away. An empty cell does not, so that a slip cannot widen anyone's access.
LONGEST_PLAIN_CARD = 11  # A spreadsheet turns longer numbers into 1.23E+11.
HEADINGS = {
    "name": "name|fullname|person|personname|displayname|employee|employeename",
    "card": "(card|badge|fob)(s|numbers?|no|nr|num|id)?",
    "group": "(access)?groups?",
    "from": "(valid)?from(date)?|start(s|date)?|firstday|datefrom",
    "until": "(valid)?(until|to|till|through)(date)?|end(s|date)?|expir(es|y|ation)(date|on)?|lastday|date(to|until)",
    "photo": "(photo|picture|image)s?(path|file|filename)?",
    "factors": "factors?",
    "suspended": "suspended",
    "extended": "extended",
    "staff_id": "(staff|employee|personnel)(id|number|no|nr)",
}
FACILITY = "(card)?(facility|site)code|fc"  # Read, and never written: an export has whole card numbers.
FACTORS: dict[str, Factors] = {
    "face": "face",
    **dict.fromkeys(("credential", "card"), "credential"),
    **dict.fromkeys(("credential+face", "card+face"), "credential+face"),
}
ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(("no", "n", "false", "0"), False)


@dataclass(frozen=True)
class Line:
    """What one row of a sheet asks for."""

    number: int
    name: str
    staff_id: str | None
    credentials: CredentialChange
    access: AccessChange
    photo: str
    empty: frozenset[str]  # The columns whose cells are.


@dataclass(frozen=True)
class Sheet:
    """The rows of a spreadsheet, read but not yet compared with the site."""

    source: str
    lines: tuple[Line, ...]
    ignored: tuple[str, ...]  # Headings that stand for no column.


def read_sheet(content: bytes, source: str, order: DateOrder | None = None) -> Sheet:
    layout = Layout(_column, lambda columns: "name" in columns, "a column called name")
    headings, below = read_table(as_text(content, source, MOST_BYTES), source, layout)
    rows = list(islice(below, MOST_ROWS + 1))
    if len(rows) > MOST_ROWS:
        raise ApplianceError(f"{source}: more than {MOST_ROWS} rows; split it")
    order = order or order_shown(_day(row.cells.get(column, "")) for row in rows for column in ("from", "until"))
    lines = []
    for row in rows:
        with on_line(source, row.line):
            lines.append(_line(row, order))
    return Sheet(source, tuple(lines), tuple(heading for heading in headings if heading and not _column(heading)))


def write_sheet(people: Iterable[Person]) -> Iterator[str]:
    """Line by line, with the line ends. No photo is kept, so that column is empty.

    Visitors are left out, since an import would make them permanent.
    """
    return csv_lines(chain([tuple(HEADINGS)], (_cells(person) for person in people if not person.visitor)))


@contextmanager
def on_line(source: str, line: int) -> Iterator[None]:
    try:
        yield
    except ApplianceError as error:
        raise error.reworded(f"{source}, line {line}: {error}") from error


def _column(heading: str) -> str:
    plain = re.sub(r"\(.{0,40}\)|[\W_]", "", heading.casefold())
    return next(
        (column for column, spellings in (HEADINGS | {"facility": FACILITY}).items() if re.fullmatch(spellings, plain)),
        "",
    )


def _cells(person: Person) -> tuple[object, ...]:
    cards = "; ".join(person.valid_cards)
    if len(person.valid_cards) == 1 and len(cards) > LONGEST_PLAIN_CARD:
        cards = f"'{cards}"
    start, end = (when and exact(when) for when in (person.valid_from, person.valid_until))
    suspended, extended = ("yes" if mark else "no" for mark in (person.suspended, person.extended))
    groups = "; ".join(person.groups)
    if groups.casefold() == NONE:
        groups += ";"  # A group of this name must not read back as no group.
    staff_id = person.staff_id
    if staff_id and re.fullmatch(r"'.*|0[0-9]+|[0-9]{12,}", staff_id):
        staff_id = f"'{staff_id}"  # Or a spreadsheet would read it as a number, and lose digits.
    return person.name, cards, groups, start, end, None, person.factors, suspended, extended, staff_id


def _line(row: Row, order: DateOrder | None) -> Line:
    cells = dict.fromkeys(HEADINGS, "") | {column: unguarded(cell) for column, cell in row.cells.items()}
    if "\n" in cells["name"].strip() and re.search("[,;\t]", cells["name"]):
        raise ApplianceError("the name runs over several lines; is a quotation mark left open?")
    credentials = CredentialChange(
        factors=_choice(cells, "factors", FACTORS), cards=_cards(cells["card"], cells.get("facility", ""))
    )
    access = AccessChange(
        groups=_groups(cells["group"]),
        valid_from=_date(cells["from"], order),
        valid_until=_date(cells["until"], order),
        suspended=_choice(cells, "suspended", ANSWERS),
        extended=_choice(cells, "extended", ANSWERS),
    )
    empty = frozenset(column for column, cell in row.cells.items() if not cell)
    staff_id = clean_staff_id(cells["staff_id"].removeprefix("'")) if cells["staff_id"] else None
    photo = cells["photo"].replace("\\", "/")
    return Line(row.line, clean_name(cells["name"]), staff_id, credentials, access, photo, empty)


def _choice(cells: dict[str, str], column: str, choices: dict[str, Choice]) -> Choice | None:
    typed = "".join(cells[column].casefold().split())
    if typed and typed not in choices:
        raise ApplianceError(f"{column} is one of {', '.join(choices)}, not {cells[column][:60]!r}")
    return choices.get(typed)


def _cards(cell: str, facility: str) -> tuple[str, ...] | None:
    if cell.casefold() == NONE:
        return ()
    typed = filter(None, map(str.strip, re.split("[;|\n]", cell)))
    return tuple(_with_facility(card, facility) if facility else _card(card) for card in typed) or None


def _with_facility(card: str, facility: str) -> str:
    """Without its facility code, the number alone would be another site's card."""
    code, (number, slash, length) = _plain(facility), _plain(card).partition("/")
    if not re.fullmatch("[0-9]{1,5}", code):
        raise ApplianceError(
            f"a facility code is a number, not {facility[:60]!r}; rename the column if it is no card's"
        )
    if not number.isdecimal():
        raise ApplianceError(f"beside a facility code, a card is its own number alone, not {card[:60]!r}")
    return clean_card(f"{code}:{number}{slash}{length}")


def _card(cell: str) -> str:
    if re.fullmatch(r"[0-9]+([.,][0-9]+)?[eE]\+?[0-9]+", cell):
        raise ApplianceError(f"a spreadsheet has rounded the card to {cell[:60]}; format the column as text and retype")
    return clean_card(_plain(cell))


def _plain(cell: str) -> str:
    """Without what keeps a spreadsheet from reading a number, and the decimals of one that it has read."""
    return re.sub(r"""^'|^="|"$|[.,]00?$""", "", cell)


def _groups(cell: str) -> tuple[str, ...] | None:
    if cell.casefold() == NONE:
        return ()
    return tuple(filter(None, map(str.strip, re.split("[;,|\n]", cell)))) or None


def _date(cell: str, order: DateOrder | None) -> str | None:
    if cell.casefold() in ("", NONE):
        return "" if cell else None
    return standard_form(cell, order)


def _day(cell: str) -> str:
    """Without any time. A bad one is reported with its line later."""
    try:
        return split_time(cell)[0]
    except ApplianceError:
        return ""
