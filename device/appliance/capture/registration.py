"""Where a face seen by one camera of the rig lies in another's picture."""

from pathlib import Path

import numpy as np
from pydantic import ValidationError, field_validator

from appliance.arrays import Floats, Pixels
from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError, describe_invalid
from appliance.domain.kinds import Spectrum
from appliance.imaging.align import transform

FILE_NAME = "registration.json"
# Two rows of weights on x, y, 1 and the face's size, which stands for its nearness and so allows for parallax.
Weights = tuple[tuple[float, float, float, float], tuple[float, float, float, float]]
SAME_VIEW: Weights = ((1, 0, 0, 0), (0, 1, 0, 0))


class Registration(Checked):
    """How the cameras line up.

    From the main camera to each other one, in picture widths from the middle, whatever the resolution.
    """

    weights: dict[Spectrum, Weights] = {}  # noqa: RUF012  pydantic copies it.

    @field_validator("weights")
    @classmethod
    def _invertible(cls, weights: dict[Spectrum, Weights]) -> dict[Spectrum, Weights]:
        if any(not 0.05 < _scale(np.array(each)) < 20 for each in weights.values()):
            raise ValueError("expected cameras whose views differ less than twentyfold")
        return weights

    @classmethod
    def load(cls, home: Path) -> "Registration":
        """Until the rig is calibrated, its cameras are taken to see the same width."""
        path = home / FILE_NAME
        try:
            return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()
        except ValidationError as error:
            raise ApplianceError(f"{path}: {describe_invalid(error)}; delete it and calibrate again") from error

    def matrix(self, source: tuple[Spectrum, Pixels], target: tuple[Spectrum, Pixels], face_size: float) -> Floats:
        """The 2x3 matrix from one picture's pixels to the other's, for a face of this size in the first."""
        before, after = (np.array(self.weights.get(spectrum, SAME_VIEW)) for spectrum, _ in (source, target))
        size = face_size / source[1].shape[1] / _scale(before)
        into_source, into_target = (
            np.linalg.inv(to_shares(image)) @ np.vstack([each[:, :3] + np.outer(each[:, 3], (0, 0, size)), (0, 0, 1)])
            for each, image in ((before, source[1]), (after, target[1]))
        )
        return np.asarray(into_target @ np.linalg.inv(into_source))[:2]


def to_shares(image: Pixels) -> Floats:
    """The 3x3 matrix from pixels to picture widths from the middle."""
    height, width = image.shape[:2]
    return np.array([[1 / width, 0, (1 - width) / 2 / width], [0, 1 / width, (1 - height) / 2 / width], [0, 0, 1]])


def in_shares(points: Floats, image: Pixels) -> Floats:
    return transform(points, to_shares(image)[:2])


def _scale(weights: Floats) -> float:
    return float(np.sqrt(abs(np.linalg.det(weights[:, :2]))))
