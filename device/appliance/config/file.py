"""Reading the config."""

import re
import tomllib
from pathlib import Path

from pydantic import ValidationError

from appliance.config import backup, cameras, console, door, faces, fleet, mqtt, webhooks
from appliance.domain.errors import ApplianceError, describe_invalid

MAX_BYTES = 2**20
STARTER = "\n".join(
    ["# Every key is optional. The values shown are the defaults.\n"]
    + [part.STARTER for part in (cameras, faces, door, console, mqtt, webhooks, backup)]
)


class Config(
    door.DoorSections,
    faces.FaceSections,
    cameras.CameraSections,
    console.ConsoleSections,
    mqtt.MqttSections,
    webhooks.WebhookSections,
    backup.BackupSections,
    fleet.FleetSections,
):
    """The whole of a site's config.toml."""


def load_config(path: Path) -> Config:
    return parse_config(read_config(path), path)


def read_config(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ApplianceError(f"{path}: larger than {MAX_BYTES >> 20} MB")
        return path.read_bytes()
    except OSError as error:
        raise ApplianceError(f"{path}: {error.strerror}") from error


def parse_config(content: bytes, path: Path) -> Config:
    """`path` is what to call it in an error."""
    try:
        return Config.model_validate(tomllib.loads(re.sub("\r\n?", "\n", content.decode("utf-8-sig"))))
    except ValidationError as error:
        raise ApplianceError(f"{path}: {describe_invalid(error, Config)}") from error
    except UnicodeDecodeError as error:
        raise ApplianceError(f"{path}: not UTF-8 text; save it again as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ApplianceError(f"{path}: not valid TOML: {error}") from error
