"""The site's config.toml."""

import tomllib
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field, ValidationError

from appliance.checked import Checked
from appliance.errors import ApplianceError, describe_invalid

MAX_BYTES = 2**20
STARTER = """\
# Every key is optional. The values shown are the defaults.

[camera]
# A camera's number or device path, or a video or folder of frames to play.
# source = "0"

[recognition]
# How often a stranger's attempt may succeed by face alone.
# risk = 0.001
# The narrowest face that starts an attempt, in pixels of a 640 px frame.
# min_face_width = 48

[door]
# release_seconds = 5

[lock]
# kind = "simulated"

[privacy]
# Encrypted crops of enrolled faces let a new bundle rebuild their templates.
# keep_crops = true
"""


class Section(Checked):
    # `risk = true` or `release_seconds = "5"` is a slip, not a number.
    model_config = ConfigDict(strict=True)


class CameraConfig(Section):
    source: str | int = "0"


class RecognitionConfig(Section):
    risk: float = Field(default=1e-3, gt=0, le=0.01)
    claim_risk: float | None = Field(default=None, gt=0, le=0.01)
    min_face_width: float = Field(default=48, ge=32, le=400)


class DoorConfig(Section):
    release_seconds: float = Field(default=5, gt=0, le=120)


class LockConfig(Section):
    kind: Literal["simulated"] = "simulated"


class PrivacyConfig(Section):
    keep_crops: bool = True


class Config(Section):
    camera: CameraConfig = Field(default_factory=CameraConfig)
    recognition: RecognitionConfig = Field(default_factory=RecognitionConfig)
    door: DoorConfig = Field(default_factory=DoorConfig)
    lock: LockConfig = Field(default_factory=LockConfig)
    privacy: PrivacyConfig = Field(default_factory=PrivacyConfig)


def load_config(path: Path) -> Config:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ApplianceError(f"{path}: larger than {MAX_BYTES >> 20} MB")
        return Config.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        raise ApplianceError(f"{path}: {describe_invalid(error, Config)}") from error
    except UnicodeDecodeError as error:
        raise ApplianceError(f"{path}: not UTF-8 text; save it again as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ApplianceError(f"{path}: not valid TOML: {error}") from error
    except OSError as error:
        raise ApplianceError(f"{path}: {error.strerror}") from error
