"""From the config's names to sources."""

from pathlib import Path

from appliance.capture.frame import Source
from appliance.capture.infrared import Infrared
from appliance.capture.mounting import Mounted
from appliance.capture.pairing import Together
from appliance.capture.photos import PHOTO_SUFFIXES, entries_in
from appliance.capture.picamera import PiCamera
from appliance.capture.recording import Recording, is_video
from appliance.capture.rtsp import Stream
from appliance.capture.thermal import InfiRay, Lepton, Mlx90640
from appliance.capture.webcam import Webcam
from appliance.config.cameras import Camera, CameraConfig, ThermalCamera
from appliance.domain.camera_names import is_live, is_pi_camera, is_stream, label
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import SPECTRA, Spectrum


def cameras_of(config: CameraConfig, main: str, home: Path = Path()) -> dict[Spectrum, Source]:
    """The configured rig, with this source as its main camera."""
    cameras = {config.spectrum: config.model_copy(update={"source": main}), **config.companions}
    return {spectrum: Mounted(open_camera(camera, spectrum, home), camera) for spectrum, camera in cameras.items()}


def open_camera(camera: Camera | ThermalCamera, spectrum: Spectrum, home: Path) -> Source:
    """Never a recording, which must not vouch for whoever is at a real door."""
    name = camera.source
    if isinstance(camera, ThermalCamera) and camera.model == "mlx90640":
        return Mlx90640()
    if isinstance(camera, ThermalCamera):
        return Lepton(name) if camera.model == "lepton" else InfiRay(name)
    source: Source
    if is_stream(name):
        source = Stream(name, spectrum, camera, home)
    elif is_pi_camera(name):
        source = PiCamera(name, spectrum, camera.size, camera.tuning)
    else:
        source = Webcam(name, spectrum, camera.size)
    return Infrared(source, label(name), camera.strobe) if spectrum == "nir" else source


def open_recording(path: Path, spectrum: Spectrum, config: CameraConfig, alone: bool = False) -> Source:
    """One recording, or a folder that holds one named after each spectrum.

    A configured sensor that it lacks is silent, as it would be at the door, unless that too is a recording.
    Taken `alone`, it lacks none.
    """

    def played(file: Path, name: Spectrum) -> Source:
        return Mounted(Recording(file, name), config.mounting_of(name))

    paths = parts_of(path) or {spectrum: path}
    others: dict[Spectrum, Source | None] = {}
    for name, camera in () if alone else config.companions.items():
        recorded = not is_live(camera.source) and Path(camera.source).exists()
        others[name] = played(Path(camera.source), name) if recorded else None
    others |= {name: played(part, name) for name, part in paths.items()}
    lead = next((name for name in SPECTRA if name in paths and name != "thermal"), None)
    if lead is None:
        raise ApplianceError(f"{path}: holds only thermal pictures; expected visible or nir ones beside them")
    del others[lead]
    recording = played(paths[lead], lead)
    return Together(recording, others) if others else recording


def parts_of(folder: Path) -> dict[Spectrum, Path]:
    """The recordings in a folder that are named after a spectrum."""
    entries = entries_in(folder) if folder.is_dir() else []
    found = {}
    for spectrum in SPECTRA:
        named = [entry for entry in entries if entry.stem.casefold() == spectrum and _playable(entry)]
        if len(named) > 1:
            raise ApplianceError(f"{folder}: both {named[0].name} and {named[1].name} stand for {spectrum}")
        if named:
            found[spectrum] = named[0]
    return found


def _playable(path: Path) -> bool:
    return path.is_dir() or is_video(path) or path.suffix.lower() in PHOTO_SUFFIXES
