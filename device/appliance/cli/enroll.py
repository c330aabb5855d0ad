"""`enroll`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from appliance.cli.options import (
    CameraOption,
    CardOption,
    ConsentOption,
    FactorsName,
    FactorsOption,
    PinOption,
    SpectrumName,
    SpectrumOption,
    asked_consent,
    new_pin_hash,
    site_networks,
    the_site,
)
from appliance.cli.output import Guide, JsonOption, say, say_json, tracked, warn
from appliance.domain.errors import ApplianceError

if TYPE_CHECKING:
    from appliance.app.enrolment.session import EnrolmentSession
    from appliance.domain.kinds import Spectrum
    from appliance.domain.person import Person
    from appliance.recognition.networks import Networks


def enroll(
    name: Annotated[str | None, typer.Argument(help="Any name.")] = None,
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Photos, videos or folders. With none, the camera is used.")
    ] = None,
    consent: ConsentOption = None,
    card: CardOption = None,
    pin: PinOption = False,
    factors: FactorsOption = None,
    spectrum: SpectrumOption = SpectrumName.visible,
    replace: Annotated[bool, typer.Option("--replace", help="Discard the shots enrolled before.")] = False,
    camera: CameraOption = None,
    folder: Annotated[
        Path | None,
        typer.Option("--import", metavar="DIR", help="Enrol everyone: a folder of photos for each."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Enrol a person, or add shots to one who is enrolled.

    Example: appliance enroll Ada front.jpg side.jpg --consent "signed form" --card 4711
    """
    from appliance.app.control import writer_of
    from appliance.app.people.changes import Credentials, Enrol
    from appliance.domain.person import clean_card, clean_name

    site = the_site()
    site.config()
    if folder:
        if name or card or pin or factors or camera:
            raise ApplianceError("--import takes no name, card, PIN, factors or camera: the folders name the people")
        raise typer.Exit(_import(folder, asked_consent(consent), spectrum.value, replace, as_json))
    if name is None:
        raise ApplianceError("give a NAME to enrol, or --import DIR")
    if factors == FactorsName.credential and (paths or camera):
        raise ApplianceError("--factors credential stores no face, so it takes no photo or camera")
    name, consent, card = clean_name(name), asked_consent(consent), None if card is None else clean_card(card)
    credentials = Credentials(factors=factors and factors.value, card=card, pin_hash=new_pin_hash() if pin else None)
    face, passed_over = None, {}
    if factors != FactorsName.credential:
        networks = site_networks()
        session = _sit(networks, spectrum.value, paths or [], camera)
        face, passed_over = session.finish(), session.passed_over
    with writer_of(site) as writer:
        person = writer.perform(Enrol(name=name, consent=consent, credentials=credentials, face=face, replace=replace))
    _report(person, len(face.crops) if face else 0, passed_over, as_json)
    if face and not networks.liveness and not (person.card or person.pin_hash):
        warn(f"On this bundle a face counts only with a card or PIN: appliance people set {person.name!r} --card N")
    raise typer.Exit(1 if any(str(path) in passed_over for path in paths or []) else 0)


def _sit(networks: "Networks", spectrum: "Spectrum", paths: list[Path], camera: str | None) -> "EnrolmentSession":
    from appliance.app.enrolment.session import EnrolmentSession
    from appliance.capture.registration import Registration
    from appliance.daemon.camera import door_frames

    session = EnrolmentSession(networks, spectrum, Registration.load(the_site().home))
    for path in paths:
        session.add_path(path)
    if not paths:
        with closing(door_frames(the_site(), camera, paced=False)) as frames:
            session.add_camera(frames, Guide())
    return session


def _import(root: Path, consent: str, spectrum: "Spectrum", replace: bool, as_json: bool) -> int:
    from appliance.app.control import writer_of
    from appliance.app.enrolment.session import EnrolmentSession
    from appliance.app.people.changes import Enrol
    from appliance.capture.photos import entries_in, photos_in

    folders = [entry for entry in entries_in(root) if entry.is_dir() and entry.name != "__MACOSX"]
    if not folders:
        raise ApplianceError(f"{root}: expected a folder of photos for each person")
    networks = site_networks()
    loose = photos_in(root)
    for photo in loose:
        _skipped(str(photo), "not in a person's folder", as_json)
    enrolled, complete = 0, not loose
    with writer_of(the_site()) as writer:
        for folder in tracked(folders, "Enrolling"):
            session = EnrolmentSession(networks, spectrum)
            try:
                session.add_path(folder, forgiving=True)
                face = session.finish()
                person = writer.perform(Enrol(name=folder.name, consent=consent, face=face, replace=replace))
            except (ApplianceError, PermissionError) as error:
                _skipped(str(folder), str(error).removeprefix(f"{folder}: "), as_json)
            else:
                _report(person, len(face.crops), session.passed_over, as_json)
                enrolled, complete = enrolled + 1, complete and not session.passed_over
    warn(f"Enrolled {enrolled} of {len(folders)} people.")
    return 0 if complete and enrolled == len(folders) else 1


def _report(person: "Person", shots: int, passed_over: dict[str, str], as_json: bool) -> None:
    for source, reason in passed_over.items():
        _skipped(source, reason, as_json)
    if as_json:
        say_json({"event": "enrolled", "person": person.name, "number": person.number, "shots": shots})
    else:
        say(f"Enrolled {person.name} as user {person.number}" + (f", with {shots} shots." if shots > 1 else "."))


def _skipped(source: str, reason: str, as_json: bool) -> None:
    if as_json:
        say_json({"event": "skipped", "source": source, "reason": reason})
    else:
        warn(f"Skipped {source}: {reason}")
