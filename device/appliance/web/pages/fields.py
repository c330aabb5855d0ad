"""Reading the fields that several forms have."""

from flask import request

from appliance.domain.credential import clean_pin, hash_secret
from appliance.domain.errors import ApplianceError, concerning
from appliance.domain.kinds import Factors
from appliance.domain.wording import FACTORS


def typed(key: str) -> str | None:
    """None if it was left empty."""
    return request.form.get(key, "").strip() or None


def typed_factors(factors: str | None) -> Factors | None:
    if factors not in (None, *FACTORS):
        raise ApplianceError(f"the factors are one of {', '.join(FACTORS)}", field="factors")
    return factors


def typed_cards() -> tuple[str, ...]:
    return tuple(card for card in request.form.getlist("card") if card.strip())


def typed_pin_hash() -> str | None:
    pin = request.form.get("pin")
    with concerning("pin"):
        return hash_secret(clean_pin(pin)) if pin else None
