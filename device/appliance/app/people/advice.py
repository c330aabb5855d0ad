"""What an operator can do for someone who is refused."""

from collections import Counter
from dataclasses import dataclass

from appliance.access.backoff import MOST_PIN_GUESSES
from appliance.domain.errors import Cure
from appliance.domain.event import AnyReason
from appliance.domain.person import Person
from appliance.domain.reasons import HINTS, Reason

FEW_SHOTS = 3
_MORE_SHOTS = "Add shots at the door's own camera, as they look when they come.", Cure.ADD_SHOTS
_CHECK_TERMS = "Change their groups or dates, if they should be let in then.", Cure.CHANGE_TERMS
_GIVE_CREDENTIAL = "They must give a card or PIN first, and then look at the camera.", None
_PAUSE = "They should pause for a second, and look at the camera.", None
_DOUBTED = (
    "If it was really them, light the face evenly and clean the lens, or give them a card or PIN. "
    "New shots will not help.",
    None,
)
REMEDIES: dict[AnyReason | None, tuple[str, Cure | None]] = {
    **dict.fromkeys((Reason.NOT_RECOGNISED, Reason.WRONG_FACE, Reason.UNSTEADY, Reason.NOT_ENROLLED), _MORE_SHOTS),
    **dict.fromkeys((Reason.OUT_OF_HOURS, Reason.NO_GROUP, Reason.NOT_YET_VALID, Reason.EXPIRED), _CHECK_TERMS),
    **dict.fromkeys((Reason.NEEDS_CREDENTIAL, Reason.NEEDS_CREDENTIAL_NOW), _GIVE_CREDENTIAL),
    **dict.fromkeys((Reason.NO_LIVENESS, Reason.WEAK_BUNDLE, Reason.BEYOND_CALIBRATION), _GIVE_CREDENTIAL),
    **{reason: (f"At the door they need this: {hint}.", None) for reason, hint in HINTS.items()},
    **dict.fromkeys((Reason.TOO_BRIEF, Reason.LEFT_TOO_SOON), _PAUSE),
    **dict.fromkeys((Reason.NOT_LIVE, Reason.LIVENESS_UNSURE), _DOUBTED),
    Reason.TOO_DARK_TO_JUDGE: ("Put more light on the doorway, or give them a card or PIN.", None),
    Reason.WRONG_PIN: ("On the keypad it is their user number, #, the PIN and #.", Cure.SET_PIN),
    Reason.LOST_CARD: ("Someone has the lost card. Find out who was at the door then.", None),
    Reason.SUSPENDED: ("Resume them, if they should be let in.", Cure.CHANGE_TERMS),
    Reason.LOCKDOWN: ("Nobody is let in until the lockdown ends.", Cure.END_LOCKDOWN),
    Reason.CLOCK_UNTRUSTED: ("Let the door set its clock from the network.", Cure.RUN_DOCTOR),
}


@dataclass(frozen=True)
class Advice:
    """A finding with what to do about it. Each interface words the cure in its own way."""

    text: str
    cure: Cure | None = None


def advice_for(
    person: Person, barred: Reason | None, refusals: Counter[AnyReason | None], shots: int, flawed_shots: list[int]
) -> list[Advice]:
    """What keeps them out now comes first, then their commonest refusals, then their shots."""
    advice = [_remedy(f"Refused now: {barred}.", barred)] if barred else []
    if person.lacks:
        cure = Cure.GIVE_CREDENTIAL if person.spectra or person.factors == "credential" else Cure.ADD_SHOTS
        advice.append(Advice(f"They cannot enter until {person.lacks}.", cure))
    if person.pin and person.pin.wrong_guesses >= MOST_PIN_GUESSES:
        advice.append(Advice("Their PIN is blocked after too many wrong guesses.", Cure.SET_PIN))
    for reason, count in refusals.most_common():
        if reason != barred and reason in REMEDIES:
            advice.append(_remedy(f"Refused {'once' if count == 1 else f'{count} times'}: {reason}.", reason))
    if flawed_shots:
        advice.append(Advice(f"Poor shots: {', '.join(map(str, flawed_shots))}. Replace them.", Cure.DROP_SHOT))
    if 0 < shots < FEW_SHOTS:
        advice.append(Advice(f"They have fewer than {FEW_SHOTS} shots. {_MORE_SHOTS[0]}", Cure.ADD_SHOTS))
    return advice


def _remedy(finding: str, reason: AnyReason | None) -> Advice:
    remedy, cure = REMEDIES.get(reason, ("", None))
    return Advice(f"{finding} {remedy}".strip(), cure)
