"""All that a site holds about one person, for an access request."""

import json
import zipfile
from dataclasses import replace
from datetime import datetime
from typing import BinaryIO

from appliance.app.history import Filter, NamedEntry, as_csv, search
from appliance.app.site import Site
from appliance.config.faces import PrivacyConfig
from appliance.domain.person import Person

SOMEONE_ELSE = "(someone else)"


def export_person(site: Site, name: str, target: BinaryIO) -> None:
    """Writes a zip. `target` need not be seekable."""
    privacy = site.config().privacy
    with site.store() as store:
        person = store.people.named(name)
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("record.txt", _in_words(person, privacy))
            archive.writestr("record.json", json.dumps(person.disclosed(), indent=2))
            with archive.open("log.csv", "w") as file:
                entries = (_theirs(entry, person) for entry in search(store, Filter(person=person.name)))
                file.writelines(map(str.encode, as_csv(entries)))
            for number, crop in enumerate(store.biometrics.crops(person.number), 1):
                for spectrum, picture in crop.pictures.items():
                    suffix = "jpg" if picture.startswith(b"\xff\xd8") else "tiff"
                    archive.writestr(f"faces/{number}-{spectrum}.{suffix}", picture)


def _theirs(entry: NamedEntry, person: Person) -> NamedEntry:
    """An entry may name two people, and the other's name is not theirs to have."""
    seen, claimed = (each if each in (None, person.name) else SOMEONE_ELSE for each in (entry.person, entry.claimed))
    return replace(entry, person=seen, claimed=claimed)


def _in_words(person: Person, privacy: PrivacyConfig) -> str:
    face = (
        f"a template (numbers that describe the face) in {', '.join(person.spectra)} light, and any pictures in faces/"
    )
    facts = {
        "Name": person.name,
        "User number": person.number,
        "Must show": person.factors.replace("credential", "a card or PIN").replace("+", " and their "),
        "Card": person.card,
        "PIN": person.pin_hash and f"stored as a hash; {person.wrong_pins} wrong guesses since it was last right",
        "Face": person.spectra and face,
        "Groups": ", ".join(person.groups),
        "First day": person.valid_from,
        "Last day": person.valid_until,
        "Suspended": "yes" if person.suspended else "no",
        "Longer to pass the door": "yes" if person.extended else "no",
        "Days without use before the face is erased": privacy.erase_after_days or "no limit",
        "Days for which the entries in log.csv are kept": privacy.log_days or "no limit",
    }
    lines = [f"{label}: {value or 'none'}" for label, value in facts.items()]
    lines += [f"Consent, {datetime.fromtimestamp(each.time):%Y-%m-%d %H:%M}: {each.text}" for each in person.consents]
    return "\n".join(["What this door holds about you", "", *lines, ""])
