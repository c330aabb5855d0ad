"""Whether a camera is mounted and lit so that faces can be used, and the setting that would mend it."""

from collections.abc import Sequence

from appliance.arrays import Pixels
from appliance.capture.frame import Frame
from appliance.config.cameras import CameraConfig
from appliance.domain.kinds import Spectrum
from appliance.imaging.align import rotated
from appliance.imaging.colour import is_grey, miniature, white_balance, white_level
from appliance.vision.finder import SURE, FaceFinder

STRONG_CAST = 1.4  # The strongest colour against the weakest.
DARKEST_WHITE = 32
SMALLEST_FACE = 32
LIES = {0: "upright", 90: "on its side", 180: "upside down", 270: "on its side"}


def check_picture(
    frames: Sequence[Frame], finder: FaceFinder, camera: CameraConfig, refused: bool = False
) -> tuple[str, str | None]:
    """What was seen, and the cure if that is a fault. `refused` says that the door's last face was not upright."""
    lead = frames[-1]
    if max(white_level(miniature(frame.image)) for frame in frames) < DARKEST_WHITE:
        return "too dark for a face", "light the doorway, or add an infrared camera with a lamp under [camera.nir]"
    spectra: list[Spectrum] = [spectrum for spectrum in lead.spectra if spectrum != "thermal"]
    turns = {
        spectrum: _turn_needed([frame.spectra[spectrum].image for frame in frames if spectrum in frame.spectra], finder)
        for spectrum in spectra
    }
    for spectrum, turn in turns.items():
        if turn:
            table = f"camera.{spectrum}" if spectrum in camera.companions else "camera"
            rotate = (camera.mounting_of(spectrum).rotate + turn) % 360
            return f"the face is {LIES[turn]}", f"set rotate = {rotate} under [{table}], and restart the daemon"
    if refused and 0 not in turns.values():
        cure = "set rotate = 90, 180 or 270 under [camera]; stand at the door and run `appliance doctor` to learn which"
        return "the last face at the door was refused as not upright", cure
    seen = "the face is upright" if 0 in turns.values() else "no face in view; stand there to have `rotate` checked"
    return seen + (_colour_remark(lead.image) if lead.spectrum == "visible" else ""), None


def _turn_needed(images: Sequence[Pixels], finder: FaceFinder) -> int | None:
    """The clockwise turn after which the most faces are surely upright. None if no turn shows one."""
    votes = dict.fromkeys(LIES, 0.0)
    for image in images:
        for turn in votes:
            found = finder.in_frame(rotated(image, -turn // 90), SMALLEST_FACE)
            if found and found.upright and found.face.confidence >= SURE:
                votes[turn] += 1
                if not turn:
                    break
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def _colour_remark(image: Pixels) -> str:
    """No fault: night is grey, and a red wall looks like a cast."""
    if is_grey(image):
        return '; it has no real colour, so a face needs a card or PIN: for an infrared camera set spectrum = "nir"'
    gains = white_balance(miniature(image))
    if gains.max() <= STRONG_CAST * gains.min():
        return ""
    return (
        "; it has a strong cast, which liveness corrects: check the camera's white balance,"
        ' or for a Pi NoIR camera set its tuning, such as tuning = "imx219_noir.json"'
    )
