"""`enroll`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from appliance.cli.cures import with_cure
from appliance.cli.options import (
    AtDoorOption,
    CameraOption,
    ConsentOption,
    FactorsName,
    FactorsOption,
    FromOption,
    GroupsOption,
    PinOption,
    SpectrumName,
    SpectrumOption,
    UntilOption,
    asked_consent,
    new_pin_hash,
    presented_cards,
    say_confirmation,
    site_client,
    typed_when,
    warn_of_clock,
)
from appliance.cli.output import Guide, JsonOption, say, say_json, tracked, warn
from appliance.domain.errors import ApplianceError

if TYPE_CHECKING:
    from appliance.app.client import Client
    from appliance.app.enrolment.command import Enrol
    from appliance.app.enrolment.reader import FaceReader, FaceReading
    from appliance.domain.person import Person


def enroll(
    name: Annotated[str | None, typer.Argument(help="Any name. user:7 adds to the person with that number.")] = None,
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Photos, videos or folders. With none, the camera is used.")
    ] = None,
    consent: ConsentOption = None,
    staff_id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Your own number for them. It tells namesakes apart.")
    ] = None,
    card: Annotated[
        list[str] | None, typer.Option(metavar="N", help="A card of theirs, or reader to present it. Repeat for each.")
    ] = None,
    pin: PinOption = False,
    factors: FactorsOption = None,
    group: GroupsOption = None,
    valid_from: FromOption = None,
    valid_until: UntilOption = None,
    spectrum: SpectrumOption = SpectrumName.visible,
    replace: Annotated[
        bool, typer.Option("--replace", help="Discard the shots enrolled before, and with --card the cards.")
    ] = False,
    camera: CameraOption = None,
    door: AtDoorOption = None,
    folder: Annotated[
        Path | None,
        typer.Option("--import", metavar="DIR", help="Enrol everyone: a folder of photos for each."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Enrol a person, or add shots to one who is enrolled with the same face.

    Example: appliance enroll Ada front.jpg side.jpg --consent "signed form" --card 4711 --until 2030-03-01
    """
    from appliance.app.enrolment.check import CheckEnrolment
    from appliance.app.enrolment.command import Enrol
    from appliance.app.enrolment.reader import FaceReader
    from appliance.app.people.queries import FindPerson
    from appliance.domain.person import USER_NUMBER, clean_name

    if folder and (name or staff_id or card or pin or factors or camera):
        raise ApplianceError("--import takes no name, ID, card, PIN, factors or camera: the folders name the people")
    if door and (camera or folder):
        raise ApplianceError("--door uses that door's camera and reader, so it goes with neither --camera nor --import")
    if name is None and not folder:
        raise ApplianceError("give a NAME to enrol, or --import DIR")
    if factors == FactorsName.credential and (paths or camera):
        raise ApplianceError("--factors credential stores no face, so it takes no photo or camera")
    with site_client() as client:
        config, reader = client.site.config(), FaceReader(client, spectrum.value)
        request = Enrol(
            name="" if name is None else clean_name(name),
            person=client.send(FindPerson(reference=name)).id if name and USER_NUMBER.fullmatch(name) else None,
            consent=asked_consent(consent),
            staff_id=staff_id,
            factors=factors and factors.value,
            cards=presented_cards(card, door),
            groups=tuple(group) if group else None,
            valid_from=typed_when("--from", valid_from),
            valid_until=typed_when("--until", valid_until),
            replace=replace,
            pin_hash=new_pin_hash() if pin else None,
        )
        if folder:
            request.check_terms(config)
            raise typer.Exit(_import(client, reader, request, folder, as_json))
        client.send(CheckEnrolment(terms=request))
        reading = None
        if factors != FactorsName.credential:
            reading = reader.from_paths(paths) if paths else reader.from_camera(Guide(), camera, door)
        person = _store(client, request, reading, as_json)
        say_confirmation(client, person.number, warn if as_json else say)
    if reading and not reader.networks.liveness and not person.has_credential:
        warn(
            f"On this bundle a face counts only with a card or PIN: appliance people set user:{person.number} --card N"
        )
    warn_of_clock(person)
    raise typer.Exit(1 if reading and any(str(path) in reading.passed_over for path in paths or []) else 0)


def _import(client: "Client", reader: "FaceReader", request: "Enrol", root: Path, as_json: bool) -> int:
    from appliance.capture.photos import entries_in, photos_in

    folders = [entry for entry in entries_in(root) if entry.is_dir() and entry.name != "__MACOSX"]
    if not folders:
        raise ApplianceError(f"{root}: expected a folder of photos for each person")
    readings = reader.from_each(tracked(folders, "Enrolling"), forgiving=True)
    loose = photos_in(root)
    for photo in loose:
        _skipped(str(photo), "not in a person's folder", as_json)
    enrolled, complete = [], not loose
    for folder, outcome in readings:
        try:
            reading = outcome.result()
            enrolled.append(_store(client, request.model_copy(update={"name": folder.name}), reading, as_json))
        except (ApplianceError, PermissionError) as error:
            _skipped(str(folder), with_cure(error).removeprefix(f"{folder}: "), as_json)
        else:
            complete = complete and not reading.passed_over
    warn(f"Enrolled {len(enrolled)} of {len(folders)} people.")
    if enrolled:
        warn_of_clock(enrolled[0])
    return 0 if complete and len(enrolled) == len(folders) else 1


def _store(client: "Client", request: "Enrol", reading: "FaceReading | None", as_json: bool) -> "Person":
    from appliance.domain.wording import terms

    saved = client.send(request.model_copy(update={"face": reading.face if reading else None}))
    person, shots = saved.person, len(reading.face.shots) if reading else 0
    for source, reason in (reading.passed_over if reading else {}).items():
        _skipped(source, reason, as_json)
    if as_json:
        say_json({"event": "enrolled", "person": person.name, "number": person.number, "shots": shots, "id": person.id})
    else:
        cards = f" Cards: {', '.join(person.valid_cards)}." * (len(person.valid_cards) > 1)
        access = f" Access: {', '.join(terms(person))}." * bool(terms(person))
        say(f"Enrolled {person.name} as user {person.number}{f', with {shots} shots' * (shots > 1)}.{cards}{access}")
    for note in saved.notes:
        warn(note)
    return person


def _skipped(source: str, reason: str, as_json: bool) -> None:
    if as_json:
        say_json({"event": "skipped", "source": source, "reason": reason})
    else:
        warn(f"Skipped {source}: {reason}")
