"""A person's face, kept as separate shots so that one can be judged, dropped or described again."""

from collections.abc import Iterable
from typing import TypeAlias

from pydantic import Field

from appliance.domain.checked import Checked
from appliance.domain.kinds import Spectrum

# Each expert's vector, as little-endian 32-bit floats.
PackedVectors: TypeAlias = dict[str, bytes]


class Crop(Checked):
    """The picture of one shot: the same upright face, with a margin, in each spectrum."""

    pictures: dict[Spectrum, bytes]
    box: tuple[float, float, float, float]
    landmarks: tuple[tuple[float, float], ...]

    @property
    def picture(self) -> bytes:
        """A JPEG to look at, in the light in which the face was found."""
        return next(iter(self.pictures.values()))


class ShotQuality(Checked):
    """How good a shot was, measured on the picture that it was cut from."""

    merit: float  # From 0 to 1: width, sharpness and pose together.
    width: float  # Of the face, in pixels.
    turn: float  # 0 is frontal, and 0.27 about 30 degrees.
    sharpness: float
    brightness: int  # Of the face's highlights, from 0 to 255.


class NewShot(Checked):
    """A shot that enrolment has accepted, and that is not yet stored."""

    vectors: PackedVectors
    crop: Crop
    quality: ShotQuality


class NewFace(Checked):
    """The shots of one enrolment, and the bundle whose experts described them."""

    bundle: str
    shots: tuple[NewShot, ...] = Field(min_length=1)

    @property
    def spectra(self) -> tuple[Spectrum, ...]:
        return spectra_among(shot.crop.pictures for shot in self.shots)


class Shot(Checked):
    """What is known of a stored shot, apart from its crop and its vectors."""

    number: int  # Among this person's shots.
    spectra: tuple[Spectrum, ...]
    # Both are None for a shot from schema 1, which did not record them.
    time: float | None = None
    quality: ShotQuality | None = None


class ShotVectors(Checked):
    """What one bundle's experts made of a stored shot."""

    vectors: PackedVectors
    # Schema 1 kept only the sum over all shots. Each holds an equal share of it until its crop is described again.
    pooled: bool = False


def spectra_among(shots: Iterable[Iterable[Spectrum]]) -> tuple[Spectrum, ...]:
    return tuple(dict.fromkeys(spectrum for shot in shots for spectrum in shot))
