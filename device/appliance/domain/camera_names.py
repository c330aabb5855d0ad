"""The names of sources. The daemon's parent process uses these without loading any camera code."""

import re

PI_CAMERA = "picamera2"
NO_CAMERA = "none"  # For a door with readers only.
HAS_NO_CAMERA = "this door has no camera: its source is none"
STARTING = "starting"  # In place of a fault, for a camera that has not yet had its chance.


def is_stream(name: str) -> bool:
    return name.lower().startswith(("rtsp://", "rtsps://", "http://", "https://"))


def is_pi_camera(name: str) -> bool:
    return name.partition(":")[0] == PI_CAMERA


def is_live(name: str) -> bool:
    """False for a recording."""
    device = name.startswith("/dev/") and not name.startswith("/dev/shm/")
    return device or name.isdecimal() or is_stream(name) or is_pi_camera(name) or name == NO_CAMERA


def label(name: str) -> str:
    """For events and logs. Of an address only the host is kept, since cameras take passwords in paths too."""
    scheme, address, rest = name.partition("://")
    if not address:
        return name
    rest = re.split(r"(?i)(?:pass(?:word|wd)?|pwd)=", rest)[0]
    host = re.split("[/?#]", rest.rpartition("@")[2])[0]
    return f"{scheme}://{host}"
