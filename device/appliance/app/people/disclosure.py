"""All that a site holds about one person, for an access request."""

import io
import json
import zipfile

from appliance.app.log.export import as_csv
from appliance.app.log.pictures import picture_of, with_picture_marks
from appliance.app.log.queries import search
from appliance.app.log.zone import site_zone
from appliance.app.request import Query
from appliance.app.state import SiteState
from appliance.app.transaction import named
from appliance.config.faces import PrivacyConfig
from appliance.domain.actor import Permission
from appliance.domain.event import Event, EventKind, Named
from appliance.domain.person import Person
from appliance.domain.when import in_words
from appliance.domain.zone import Zone
from appliance.store.log.filter import LogFilter

SOMEONE_ELSE = Named(number=0, name="(someone else)")


class ExportPerson(Query[bytes]):
    """A zip of a person's record, log entries, crops and pictures of attempts."""

    action = "people.export"
    permission = Permission.MANAGE_PEOPLE

    person: str

    def run(self, state: SiteState) -> bytes:
        store, content = state.store, io.BytesIO()
        person = store.people.get(self.person)
        zone, entries = site_zone(state.site), list(search(store, LogFilter(person=person.number)))
        shots = [shot.model_dump(mode="json") for shot in store.faces.shots(person.number)]
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("record.txt", _in_words(person, state.config.privacy, zone))
            more = {"shots": shots, "history": person.history.model_dump(mode="json")}
            archive.writestr("record.json", json.dumps(person.disclosed() | more, indent=2))
            with archive.open("log.csv", "w") as file:
                file.writelines(as_csv((_theirs(each, person) for each in entries), zone))
            for entry in with_picture_marks(state, entries):
                another = entry.person and entry.person.number != person.number  # Was recognised, with their card.
                if entry.has_picture and not another and (jpeg := picture_of(state, entry.id)):
                    archive.writestr(f"attempts/{entry.sequence}.jpg", jpeg)
            for number, crop in store.faces.crops(person.number).items():
                for spectrum, picture in crop.pictures.items():
                    suffix = "jpg" if picture.startswith(b"\xff\xd8") else "tiff"
                    archive.writestr(f"faces/{number}-{spectrum}.{suffix}", picture)
        return content.getvalue()

    def logged_as(self, state: SiteState) -> Event:
        return Event(kind=EventKind.EXPORT, state="all their data", person=named(state.store.people.get(self.person)))


def _theirs(event: Event, person: Person) -> Event:
    """An entry may name two people, and the other's name is not theirs to have."""
    people = {"person": event.person, "claimed": event.claimed}
    return event.model_copy(
        update={key: SOMEONE_ELSE for key, who in people.items() if who and who.number != person.number}
    )


def _in_words(person: Person, privacy: PrivacyConfig, zone: Zone) -> str:
    face = (
        f"a template (numbers that describe the face) in {', '.join(person.spectra)} light, and any pictures in faces/"
    )
    facts = {
        "Name": person.name,
        "User number": person.number,
        "Staff ID": person.staff_id,
        "Must show": person.factors.replace("credential", "a card or PIN").replace("+", " and their "),
        "Card": ", ".join(person.valid_cards),
        "Lost card": ", ".join(person.lost_cards),
        "PIN": person.pin and f"stored as a hash; {person.pin.wrong_guesses} wrong guesses since it was last right",
        "Face": person.spectra and face,
        "Groups": ", ".join(person.groups),
        "Access from": person.valid_from and in_words(person.valid_from),
        "Access until": person.valid_until and in_words(person.valid_until),
        "Suspended": "yes" if person.suspended else "no",
        "Longer to pass the door": "yes" if person.extended else "no",
        "Days without use before the face is erased": privacy.erase_after_days or "no limit",
        "Days for which the entries in log.csv are kept": privacy.log_days or "no limit",
        "Days for which any pictures in attempts/ are kept": privacy.pictures != "off" and privacy.picture_days,
        "Time zone": zone.name,
    }
    lines = [f"{label}: {value or 'none'}" for label, value in facts.items()]
    lines += [f"Consent, {zone.stamp(each.time)}: {each.text}" for each in person.consents]
    return "\n".join(["What this door holds about you", "", *lines, ""])
