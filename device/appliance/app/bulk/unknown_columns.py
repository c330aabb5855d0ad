"""Which of the columns that an import does not use may be passed over. In doubt, the operator is asked."""

import re
from collections.abc import Collection, Sequence

from appliance.app.bulk.cells import ADMITS, SUSPENDS

LONGEST_HEADING = 200
# Words that may stand beside those below, as in "Work e-mail address 2".
_BESIDE = (
    "work|home|business|personal|private|primary|secondary|main|other|direct|line|employee|employment|staff|worker"
    "|contract|job|user|legal|preferred|emergency|contact|annual|base|hourly|first|last|full|name|address|number|no|nr"
    "|id|code|description|of|and|or|[0-9]"
)
_ADDRESS = "address|adresse|street|stra(ss|ß)e|city|town|ort|stadt|ville|zip|post(al)?code|plz|county|province|country"


def _headed(words: str) -> re.Pattern[str]:
    return re.compile(f"({_BESIDE}){{0,3}}({words})({words}|{_BESIDE}){{0,3}}")


# These may hold anything.
_PERSONAL = _headed(
    "(date|year|place)ofbirth|birth(date|day|place|year)?|dob|born|geburts(datum|tag)|datedenaissance|age"
    "|e?mail|courriel|(tele)?phone|t[eé]l([eé](fono?|phone))?|mobile?|cell|handy|fax|ext(ension)?|contact"
    "|marital(status)?|gender|sex|pronouns|notes?|comments?|remarks?|bemerkung(en)?|notiz(en)?"
)
# These are harmless unless their values say otherwise.
_DESCRIPTIVE = _headed(
    f"{_ADDRESS}|region|nationality|citizenship|language|timezone|location|office|site|facility|branch|building|campus"
    "|floor|room|desk|seat|standort|dep(artmen)?t|d[eé]part[ae]mento?|abteilung|afdeling|division|team|unit|section"
    "|service|company|employer|firma|agency|org(ani[sz]ation(al)?)?|project|costcent(re|er)|kostenstelle|title|job|role"
    "|position|poste|puesto|cargo|f[ou]n[ck]tion|occupation|profession|grade|band|rank|type|kind|category|manager"
    "|supervisor|reportsto|salary|wage|pay(rate)?|currency|fte|iban|bank(account)?|ssn|socialsecurity|nationalinsurance"
    "|tax|initials?|middleinitial|salutation|anrede|prefix|suffix|(nick|preferred|maiden|user)name|knownas|login"
    "|(t?shirt|shoe|uniform)(size)?|(licen[cs]e|number)plate|vehicle|skills?|education"
    "|job(family|level)|pay(frequency|basis)|yearsofservice|tenure|hiretype|ethnicity"
)
_STATE = _headed("state")  # Of the USA, or of someone's employment.
_US_STATES = re.compile(
    "a[klrz]|c[aot]|d[ce]|fl|ga|hi|i[adln]|k[sy]|la|m[adeinost]|n[cdehjmvy]|o[hkr]|p[ar]|ri|s[cd]|t[nx]|ut|v[at]|w[aivy]"
    "|alabama|alaska|arizona|arkansas|california|colorado|connecticut|delaware|district of columbia|florida|georgia"
    "|hawaii|idaho|illinois|indiana|iowa|kansas|kentucky|louisiana|maine|maryland|massachusetts|michigan|minnesota"
    "|mississippi|missouri|montana|nebraska|nevada|new (hampshire|jersey|mexico|york)|(north|south) (carolina|dakota)"
    "|ohio|oklahoma|oregon|pennsylvania|puerto rico|rhode island|tennessee|texas|utah|vermont|(west )?virginia"
    "|washington|wisconsin|wyoming"
)
_LIMITING = re.compile(
    "leav|left|expir|until|valid|terminat|resign|suspen|block|disabl|revok|barred|banned|activ"
    "|access|group|schedule|faccode|card|badge|fob|factor"
)
_DATE = re.compile(
    r"\b[0-9]{1,4}([-/.])[0-9]{1,2}\1[0-9]{1,4}(?![-/.0-9])|^20[0-9]{2}[01][0-9][0-3][0-9]$"
    r"|^[0-9]{1,2}\w{0,2}[-. ]+[^\W\d]{3,9}[-., ]+[0-9]{2,4}$|^[^\W\d]{3,9}\.? [0-9]{1,2}\w{0,2},? [0-9]{4}$"
    r"|^[01]?[0-9][/.]20[0-9]{2}$|^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}(-|[-. ]+20)[0-9]{2}$"
)
_MARK = re.compile("yes|no|y|n|x|0|1|true|false|ja|nein|oui|non|s[ií]|wahr|falsch|vrai|faux|[✓✔]")
_STATUS = re.compile(
    rf"{ADMITS.pattern}|(.*[-:(/] ?)?({SUSPENDS.pattern})( ?[-\u2013:(/,].*| (employee|staff|worker))?\)?"
    "|(in)?a(ktiv|ctif|ctiv[oa]|ctief|ttiv[oa]|tiv[oa])|gesperrt|ausgetreten|suspend.*|baja"
)
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")


def doubt_about(heading: str, values: Sequence[str], headings: Sequence[str], groups: Collection[str]) -> str | None:
    """Why people might get more access than was meant without this column. Its `values` are in lower case."""
    plain, values = plain_heading(heading), [value[:LONGEST_HEADING] for value in values]
    limiting = _LIMITING.search(heading[:LONGEST_HEADING].casefold())
    if all(map(_EMAIL.fullmatch, values)) or (_PERSONAL.fullmatch(plain) and not limiting):
        return None
    if held := _terms_among(values, groups):
        return f"is not understood, and holds {held}"
    if limiting:
        return "is not understood, and is headed like a card or a term of access"
    if _STATE.fullmatch(plain.removesuffix("province").removesuffix("region")):
        in_address = any(map(_headed(_ADDRESS).fullmatch, map(plain_heading, headings)))
        harmless = all(map(_US_STATES.fullmatch, values)) or in_address or not plain.endswith("state")
    else:
        harmless = bool(_DESCRIPTIVE.fullmatch(plain))
    # A number under such a heading may be the cards' facility code.
    if harmless and not (re.match("facility|site", plain) and all(map(str.isdecimal, values))):
        return None
    return "is not understood"


def plain_heading(heading: str) -> str:
    return re.sub(r"\(.{0,40}\)|[\W_]", "", heading[:LONGEST_HEADING].casefold().replace("#", "no"))


def _terms_among(values: Sequence[str], groups: Collection[str]) -> str | None:
    if any(map(_DATE.search, values)):
        return "dates"
    # One letter or digit among other values may be an initial or a count.
    if all(map(_MARK.fullmatch, values)) or any(len(value) > 2 and _MARK.fullmatch(value) for value in values):
        return "yes or no"
    if any(map(_STATUS.fullmatch, values)):
        return "a status"
    return None if {group.casefold() for group in groups}.isdisjoint(values) else "the names of groups"
