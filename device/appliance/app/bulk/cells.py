"""The value in each kind of cell, as people type it and as spreadsheets rewrite it. None leaves a value as it is."""

import re
from typing import TypeVar

from appliance.domain.credential import clean_card
from appliance.domain.dates import AmbiguousDate, DateOrder, with_century
from appliance.domain.errors import ApplianceError, Cure
from appliance.domain.kinds import Factors
from appliance.domain.person import clean_name, clean_staff_id
from appliance.domain.when import split_time, standard_form

Choice = TypeVar("Choice")

NONE = "none"  # Takes a value away. An empty cell does not, so that a slip cannot widen anyone's access.
FACTORS: dict[str, Factors] = {
    "face": "face",
    **dict.fromkeys(("credential", "card"), "credential"),
    **dict.fromkeys(("credential+face", "card+face"), "credential+face"),
}
# A spreadsheet saves true and false in its own language.
ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "1", "x", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"), True),
    **dict.fromkeys(("no", "n", "false", "0", "falsch", "faux", "falso", "onwaar"), False),
}
ADMITS = re.compile("active|current|employed|enabled|valid")
SUSPENDS = re.compile(
    "inactive|not active|suspended|disabled|deactivated|blocked|revoked|expired|on leave|leave of absence"
    "|left|leaver|former|terminated|resigned|retired|dismissed|deceased"
)
_MONTHS = "jan|ene|gen|f[eé][bv]|m[aä][ryig]|mei|mrt|a[pbv]r|ju[nli]|giu|lug|aug|ago|aoû|se[pt]|o[cktu]t|nov|d[eéi][cz]"
# What a spreadsheet would take for a number, a date, a time or a truth value, and save in another form.
_REWRITTEN = re.compile(
    r"'*(?![1-9][0-9]{0,10}$)((?=.*[0-9])(?:[\W0-9]|[eE](?=[-+]?[0-9])|[ap]m$|(?<=[0-9])T(?=[0-9])"
    rf"|(?:{_MONTHS})[^\W0-9]{{0,7}}+)++|true|false|wahr|falsch|vrai|faux)",
    re.IGNORECASE,
)
_ROUNDED = re.compile(r"[0-9]+([.,][0-9]+)?[eE]\+?[0-9]+")
_FORMULA_ERROR = re.compile(r"#(N/A|NV|[A-Z/0_]{3,14}[!?])|Err:[0-9]{3}")


def as_text(text: str) -> str:
    """With an apostrophe in front, if a spreadsheet would not otherwise leave it as it is."""
    return f"'{text}" if _is_rewritten(text) else text


def from_text(cell: str) -> str:
    if _FORMULA_ERROR.fullmatch(cell):
        raise ApplianceError(f"a formula has failed with {cell}")
    return cell[1:] if cell.startswith("'") and _is_rewritten(cell) else cell


def name_in(*parts: str) -> str:
    return clean_name(" ".join(map(from_text, parts)))


def staff_id_in(cell: str) -> str | None:
    if _ROUNDED.fullmatch(cell) and "+" in cell:
        raise _rounded("staff ID", cell)
    whole = re.fullmatch(r"([0-9]+)[.,]00?", cell)  # An ID that a program has taken for a number.
    return whole[1] if whole else clean_staff_id(from_text(cell)) if cell else None


def choice_in(cell: str, column: str, choices: dict[str, Choice], offered: str) -> Choice | None:
    typed = "".join(cell.casefold().split())
    if typed and typed not in choices:
        raise ApplianceError(f"{column} is {offered}, not {cell[:60]!r}")
    return choices.get(typed)


def answer_in(cell: str, column: str) -> bool | None:
    return choice_in(cell, column, ANSWERS, "yes or no")


def factors_in(cell: str) -> Factors | None:
    return choice_in(cell, "factors", FACTORS, "face, credential+face or credential")


def suspension_in(status: str, suspended: str) -> bool | None:
    """Either column is enough to suspend."""
    word = " ".join(status.casefold().split())
    if ADMITS.fullmatch(word) or SUSPENDS.fullmatch(word):
        by_status: bool | None = not ADMITS.fullmatch(word)
    else:
        active = choice_in(status, "a status", ANSWERS, "such as active, inactive, suspended, on leave or left")
        by_status = None if active is None else not active
    said = [each for each in (by_status, answer_in(suspended, "suspended")) if each is not None]
    return any(said) if said else None


def cards_in(cell: str, facility: str = "") -> tuple[str, ...] | None:
    if cell.casefold() == NONE:
        return ()
    typed = filter(None, map(str.strip, re.split("[;|\n]", cell)))
    return tuple(_with_facility(card, facility) if facility else _card(card) for card in typed) or None


def groups_in(cell: str) -> tuple[str, ...] | None:
    if cell.casefold() == NONE:
        return ()
    return tuple(filter(None, map(str.strip, re.split("[;,|\n]", from_text(cell))))) or None


def date_in(cell: str, stated: DateOrder | None, shown: DateOrder | None = None, start: bool = False) -> str | None:
    """`stated` is the order that the operator gave, and `shown` the one that the other dates prove."""
    if cell.casefold() in ("", NONE):
        return "" if cell else None
    try:
        return standard_form(with_century(cell, stated, may_be_past=start), stated or shown)
    except AmbiguousDate as error:
        raise ApplianceError(str(error), Cure.GIVE_DATE_ORDER) from error


def start_in(cell: str, stated: DateOrder | None, shown: DateOrder | None = None) -> str | None:
    return date_in(cell, stated, shown, start=True)


def day_in(cell: str) -> str:
    """Without any time. A bad one is reported with its line later."""
    try:
        return split_time(cell)[0]
    except ApplianceError:
        return ""


def _is_rewritten(text: str) -> bool:
    return len(text) <= 80 and bool(_REWRITTEN.fullmatch(text.lstrip("'")))


def _with_facility(card: str, facility: str) -> str:
    """Without its facility code, the number alone would be another site's card."""
    code, (number, slash, length) = _plain(facility), _plain(card).partition("/")
    if not re.fullmatch("[0-9]{1,5}", code):
        raise ApplianceError(f"a facility code is a number, not {facility[:60]!r}", Cure.NAME_COLUMN)
    if not number.isdecimal():
        raise ApplianceError(f"beside a facility code, a card is its own number alone, not {card[:60]!r}")
    return clean_card(f"{code}:{number}{slash}{length}")


def _card(cell: str) -> str:
    if _ROUNDED.fullmatch(cell):
        raise _rounded("card", cell)
    return clean_card(_plain(cell))


def _rounded(what: str, cell: str) -> ApplianceError:
    return ApplianceError(f"a spreadsheet has rounded the {what} to {cell[:60]}; format the column as text and retype")


def _plain(cell: str) -> str:
    """Without what keeps a spreadsheet from reading a number, and the decimals of one that it has read."""
    return re.sub(r"""^'|^="|"$|[.,]00?$""", "", cell)
