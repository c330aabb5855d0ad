"""Changes to a person, as enrolment, `people set`, the console and an import all describe them."""

import time
from collections.abc import Collection, Iterable

from appliance.app.clock import zone_of
from appliance.config.file import Config
from appliance.domain.checked import Checked
from appliance.domain.credential import MOST_CARDS, IssuedCard, IssuedPin, SecretHash, card_key, clean_card
from appliance.domain.errors import ApplianceError, Conflict, Cure, NotFound, concerning
from appliance.domain.kinds import Factors
from appliance.domain.person import Consent, Person, clean_consent
from appliance.domain.when import ends_before_it_begins, in_words, parse_when


class CredentialChange(Checked):
    """A change to what someone must show and what they hold. Whatever is left out stays as it is."""

    factors: Factors | None = None  # Asking for "credential" erases their face.
    cards: tuple[str, ...] | None = None  # In place of all their valid cards.
    add_cards: tuple[str, ...] = ()
    drop_cards: tuple[str, ...] = ()  # Withdrawn, or if lost, forgotten.
    lost_cards: tuple[str, ...] = ()  # To mark as lost.
    pin_hash: SecretHash | None = None
    drop_pin: bool = False

    def applied_to(self, person: Person) -> Person:
        """Even if that leaves them no way in, since a credential can always be taken away."""
        if self.pin_hash and self.drop_pin:
            raise ApplianceError("a PIN cannot be both given and withdrawn")
        with concerning("cards"):
            changes: dict[str, object] = {"factors": self.factors or person.factors, "cards": self._cards_of(person)}
        if self.pin_hash or self.drop_pin:
            changes["pin"] = self.pin_hash and IssuedPin(hash=self.pin_hash)
        if self.factors == "credential":
            changes["spectra"] = ()
        return person.model_copy(update=changes)

    def _cards_of(self, person: Person) -> tuple[IssuedCard, ...]:
        given = _by_key((*(self.cards or ()), *self.add_cards))
        dropped, lost = _by_key(self.drop_cards), _by_key(self.lost_cards)
        cards = {card_key(card.number): card for card in person.cards}
        for key, number in (dropped | lost).items():
            if key in given or (key in dropped and key in lost):
                raise ApplianceError(f"card {number} is named for two different changes")
            if key not in cards:
                raise NotFound(f"{person.name!r} has no card {number}")
        for key, number in given.items():
            if key in cards and cards[key].lost:
                raise Conflict(f"card {number} is marked as lost", Cure.FORGET_LOST_CARD)
        cards |= {key: IssuedCard(number=cards[key].number, lost=True) for key in lost}
        cards |= {key: IssuedCard(number=number) for key, number in given.items()}
        replaced = self.cards is not None
        kept = [
            card for key, card in cards.items() if key not in dropped and (card.lost or key in given or not replaced)
        ]
        if len(kept) > MOST_CARDS:
            raise ApplianceError(f"a person has at most {MOST_CARDS} cards, lost ones included")
        return tuple(kept)


class AccessChange(Checked):
    """A change to when someone may enter. None leaves a value as it is, and an empty one takes it away."""

    groups: tuple[str, ...] | None = None
    valid_from: str | None = None  # As typed, and read in the site's zone.
    valid_until: str | None = None
    suspended: bool | None = None
    extended: bool | None = None

    def applied_to(self, person: Person, config: Config) -> Person:
        changes = self.model_dump(exclude_none=True)
        if self.groups:
            known = dict.fromkeys((*config.groups, *person.groups))
            changes["groups"] = tuple(dict.fromkeys(_group(typed, known) for typed in self.groups))
        for key, what in (("valid_from", "start"), ("valid_until", "end")):
            try:
                if key in changes:
                    changes[key] = parse_when(changes[key], zone_of(config.time), time.time()) if changes[key] else None
            except ApplianceError as error:
                raise ApplianceError(f"the {what} of access: {error}", error.cure, key) from error
        person = person.model_copy(update=changes)
        start, end = person.valid_from, person.valid_until
        if start and end and ends_before_it_begins(start, end):
            message = f"access would end on {in_words(end)}, before it begins on {in_words(start)}"
            raise ApplianceError(message, field="valid_until")
        return person


def with_consent(person: Person, text: str) -> Person:
    consent = Consent(text=clean_consent(text), time=time.time())
    return person.model_copy(update={"consents": (*person.consents, consent)})


def require_way_in(person: Person) -> None:
    """For factors that have just been chosen, since a slip there would shut someone out."""
    if person.factors != "face" and not person.has_credential:
        raise ApplianceError(
            f"{person.name!r} would have no way in without a card or PIN", Cure.GIVE_CREDENTIAL, "cards"
        )
    if person.factors != "credential" and not person.spectra:
        raise ApplianceError(f"{person.name!r} has no face enrolled", Cure.ENROL_FACE, "factors")


def remarks(before: Person, after: Person) -> tuple[str, ...]:
    """What a change has done that its sender may not have expected."""
    notes = [f"Card {card} is withdrawn." for card in before.valid_cards if not after.card(card)]
    notes += [f"Card {card} now raises an alarm." for card in after.lost_cards if card not in before.lost_cards]
    if before.spectra and not after.spectra:
        notes.append("Their face is erased.")
    if after.spectra and not before.spectra and after.factors == "credential":
        notes.append(f"{after.name} still enters by card or PIN alone. The face counts once their factors ask for it.")
    if after.lacks:
        notes.append(f"{after.name} cannot enter until {after.lacks}.")
    return tuple(notes)


def _by_key(cards: Iterable[str]) -> dict[str, str]:
    return {card_key(card): clean_card(card) for card in cards}


def _group(typed: str, known: Collection[str]) -> str:
    for group in (typed, *known):
        if group in known and group.casefold() == typed.strip().casefold():
            return group
    raise NotFound(
        f"no group {typed[:60]!r} in the config in force, which has {', '.join(known) or 'none'}",
        Cure.ADD_GROUP,
        "groups",
    )
