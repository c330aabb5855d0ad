"""A person who may enter, and the forms of their name and staff ID."""

import re
import unicodedata

from pydantic import Field

from appliance.domain.checked import Checked
from appliance.domain.credential import IssuedCard, IssuedPin, VisitorPass, card_key
from appliance.domain.errors import ApplianceError, Cure, concerning
from appliance.domain.kinds import Factors, Spectrum
from appliance.domain.search_text import folded
from appliance.domain.when import When

MAX_NAME = 200
MAX_STAFF_ID = 64
MAX_CONSENT = 4000
USER_NUMBER = re.compile("user: ?([0-9]{1,12})", re.IGNORECASE)  # Names one person, whoever else fits the number.

# Letters and signs that Unicode counts as visible, and that fonts leave blank.
BLANKS = "\u115f\u1160\u2800\u3164\uffa0"
PLAIN_MARKS = str.maketrans("\u2018\u2019\u2010\u2013", "''--")
PUNCTUATION = str.maketrans(dict.fromkeys("'`\u2018\u02bb\u02bc") | dict.fromkeys(",.-\u2010\u2013", " "))


class Consent(Checked):
    """How and when a person agreed to one enrolment."""

    text: str
    time: float


class History(Checked):
    """What a person has had and lost. Being part of their record, it outlives the log and goes through a restore."""

    names: tuple[str, ...] = ()
    staff_ids: tuple[str, ...] = ()
    cards: tuple[str, ...] = ()  # As `card_key` gives them.
    groups: tuple[str, ...] = ()
    no_group: bool = False
    starts: tuple[When | None, ...] = ()  # None stands for no limit.
    ends: tuple[When | None, ...] = ()
    factors: tuple[Factors, ...] = ()
    extended: bool = False
    face: bool = False


class Person(Checked):
    """Someone who is enrolled, or a visitor with a pass. Their face is stored apart, as shots."""

    id: str  # Random, and the same on every door and in every backup. Commands address it.
    number: int  # Typed before a PIN. Never given out twice on a site.
    revision: int = 0  # Goes up with every logged change, so that a stale form can be told.
    name: str  # Two people may share one if their staff IDs differ.
    staff_id: str | None = None  # The owner's own number for them.
    factors: Factors
    consents: tuple[Consent, ...]
    cards: tuple[IssuedCard, ...] = ()
    pin: IssuedPin | None = None
    visitor: VisitorPass | None = None
    spectra: tuple[Spectrum, ...] = ()  # Those in which a face is enrolled.
    groups: tuple[str, ...] = ()  # With none, any time will do.
    valid_from: When | None = None
    valid_until: When | None = None
    suspended: bool = False
    extended: bool = False  # Needs longer to pass the door.
    history: History = Field(default_factory=History)  # So that no import gives any of it back unasked.

    @property
    def valid_cards(self) -> tuple[str, ...]:
        return tuple(card.number for card in self.cards if not card.lost)

    @property
    def lost_cards(self) -> tuple[str, ...]:
        return tuple(card.number for card in self.cards if card.lost)

    @property
    def has_credential(self) -> bool:
        return bool(self.valid_cards or self.pin)

    @property
    def lacks(self) -> str | None:
        """What their factors ask for and they do not have, so that they cannot enter."""
        if self.factors != "credential" and not self.spectra:
            return "a face is enrolled"
        return "they have a card or PIN" if self.factors != "face" and not self.has_credential else None

    @property
    def label(self) -> str:
        """Tells them from a namesake."""
        staff_id = f", ID {self.staff_id}" if self.staff_id else ", a visitor" if self.visitor else ""
        return f"{self.name!r} (user {self.number}{staff_id})"

    def card(self, number: str) -> IssuedCard | None:
        return next((card for card in self.cards if card_key(card.number) == card_key(number)), None)

    def disclosed(self) -> dict[str, object]:
        """As JSON, without the hashes of their secrets."""
        return self.model_dump(mode="json", exclude={"cards", "pin", "visitor", "history"}) | {
            "card": next(iter(self.valid_cards), None),
            "cards": self.valid_cards,
            "lost_cards": self.lost_cards,
            "pin": bool(self.pin),
            "wrong_pins": self.pin.wrong_guesses if self.pin else 0,
            "visitor": bool(self.visitor),
            "uses_left": self.visitor.uses_left if self.visitor else None,
        }


def clean_name(typed: str) -> str:
    with concerning("name"):
        return _visible(_clean_text(typed, "name", MAX_NAME), "name")


def clean_staff_id(typed: str) -> str:
    with concerning("staff_id"):
        return _visible(_clean_text(typed, "staff ID", MAX_STAFF_ID), "staff ID")


def name_key(name: str) -> str:
    """Names, and staff IDs, that differ only in case or in how an accent is encoded are the same."""
    return unicodedata.normalize("NFKC", _clean_text(name, "name", MAX_NAME)).casefold()


def first_name_first(name: str) -> str:
    """The same for "Lee, Ada" as for "Ada Lee", and whatever a word processor has made of apostrophes and hyphens."""
    last, _, first = name_key(name).translate(PLAIN_MARKS).partition(",")
    return f"{first.strip()} {last.strip()}".strip()


def search_key(text: str) -> str:
    """A name as a search compares it: without case, accents, punctuation, or anything that cannot be seen."""
    return " ".join(folded(text).translate(PUNCTUATION).split())


def clean_consent(typed: str) -> str:
    if not 0 < len(typed.strip()) <= MAX_CONSENT:
        message = f"consent: say how the person agreed, in 1 to {MAX_CONSENT} characters"
        raise ApplianceError(message, Cure.GIVE_CONSENT, "consent")
    return typed.strip()


def _visible(text: str, what: str) -> str:
    if all(letter in BLANKS or unicodedata.category(letter) in ("Cf", "Mn", "Me", "Zs") for letter in text):
        raise ApplianceError(f"the {what} {text!a} is invisible")
    return text


def _clean_text(typed: str, what: str, longest: int) -> str:
    text = " ".join(unicodedata.normalize("NFC", typed).split())
    if not 0 < len(text) <= longest:
        raise ApplianceError(f"a {what} has 1 to {longest} characters, not {len(text)}")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text):
        raise ApplianceError(f"the {what} {text!a} holds a control character, or is not text in this locale")
    return text
