"""`people show`."""

from typing import TYPE_CHECKING

from appliance.cli.cures import cure_in_words
from appliance.cli.options import PersonArgument, site_client
from appliance.cli.output import JsonOption, say, say_json, say_table

if TYPE_CHECKING:
    from appliance.app.people.report import PersonReport, Refusal, ShotReport
    from appliance.domain.zone import Zone

REFUSALS_SHOWN = 20


def show(person: PersonArgument, as_json: JsonOption = False) -> None:
    """Show a person's terms, credentials and shots, why they have been refused, and what to do about it.

    Example: appliance people show Ada
    """
    from appliance.app.log.zone import site_zone
    from appliance.app.people.queries import FindPerson
    from appliance.app.people.report import ShowPerson

    with site_client() as client:
        report = client.send(ShowPerson(person=client.send(FindPerson(reference=person)).id))
    zone = site_zone(client.site)
    if as_json:
        say_json(_as_json(report, zone))
        return
    _say_record(report)
    if report.shots:
        say("")
        header = ("Shot", "Light", "Quality", "Width", "Turn", "Sharpness", "Like the rest", "")
        say_table(header, [_shot_row(shot) for shot in report.shots])
    say("")
    say(f"Recent attempts: {report.grants} granted, {sum(each.probably_them for each in report.refusals)} refused.")
    # Their own come before strangers who happened to be nearest to them.
    shown = sorted(report.refusals, key=lambda each: each.probably_them)[-REFUSALS_SHOWN:]
    for refusal in report.refusals:
        if refusal in shown:
            say(_refusal_line(refusal, zone))
    for line in _advice(report):
        say("")
        say(line)


def _say_record(report: "PersonReport") -> None:
    from appliance.domain.wording import FACTORS, terms

    person = report.person
    cards = [
        f"{card.number} ({'lost, ' * card.lost}{report.fingerprints[card.number]} in the log)" for card in person.cards
    ]
    rows = {
        "user": str(person.number),
        "staff ID": person.staff_id or "none",
        "enters by": FACTORS[person.factors],
        "cards": ", ".join(cards) or "none",
        "PIN": f"set, with {person.pin.wrong_guesses} wrong guesses since it was last right" if person.pin else "none",
        "face": ", ".join(person.spectra) or "none",
        "access": ", ".join(terms(person)) or "always",
        "consents": str(len(person.consents)),
    }
    say_table(("name", person.name), list(rows.items()))


def _shot_row(report: "ShotReport") -> tuple[str, ...]:
    seen = report.shot.quality
    measures = (
        (f"{seen.merit:.2f}", f"{seen.width:.0f} px", f"{seen.turn:.2f}", f"{seen.sharpness:.2f}") if seen else "----"
    )
    likeness = "-" if report.likeness is None else f"{report.likeness:.2f}"
    return str(report.shot.number), ", ".join(report.shot.spectra), *measures, likeness, report.flaw or ""


def _refusal_line(refusal: "Refusal", zone: "Zone") -> str:
    from appliance.domain.wording import details

    whose = "" if not refusal.near_miss else "near miss: " if refusal.probably_them else "nearest, but unlike them: "
    return f"{zone.stamp(refusal.event.time)} {whose}{details(refusal.event)}"


def _advice(report: "PersonReport") -> list[str]:
    number = report.person.number
    return [each.text + (f" ({cure_in_words(each.cure, number)})" if each.cure else "") for each in report.advice]


def _as_json(report: "PersonReport", zone: "Zone") -> dict[str, object]:
    from appliance.domain.event import code_of
    from appliance.domain.wording import as_json

    return report.person.disclosed() | {
        "barred": report.barred and code_of(report.barred),
        "shots": [each.shot.model_dump() | {"likeness": each.likeness, "flaw": each.flaw} for each in report.shots],
        "grants": report.grants,
        "refusals": [
            as_json(each.event, zone) | {"near_miss": each.near_miss, "probably_them": each.probably_them}
            for each in report.refusals
        ],
        "advice": _advice(report),
    }
