"""Whether the wall clock can be believed. After a power cut it looks plausible, yet lags by the outage."""

import time
from datetime import UTC, datetime
from math import inf
from pathlib import Path
from zoneinfo import ZoneInfo

from appliance.config.schedules import TimeConfig

SYNCHRONISED = Path("/run/systemd/timesync/synchronized")  # In memory, so it tells of this boot alone.
SYNCHRONISED_SECONDS = 2100.0  # systemd-timesyncd touches that file at each poll, by default at most 2048 s apart.
SLACK_SECONDS = 5.0  # A small correction is no jump.


def clock_trusted(config: TimeConfig, latest_logged: float = -inf) -> bool:
    return (config.trust == "always" or SYNCHRONISED.exists()) and (not is_behind(latest_logged) or just_synchronised())


def is_behind(latest_logged: float) -> bool:
    return time.time() < latest_logged - SLACK_SECONDS


def just_synchronised() -> bool:
    """Whether the network has lately set the clock to what it says now."""
    return SYNCHRONISED.exists() and 0 <= time.time() - SYNCHRONISED.stat().st_mtime < SYNCHRONISED_SECONDS


def zone_of(config: TimeConfig) -> ZoneInfo | None:
    """None stands for the system's zone."""
    return ZoneInfo(config.zone) if config.zone else None


def local_time(config: TimeConfig, latest_logged: float = -inf) -> datetime | None:
    """Now, in the site's zone. None while the clock is not trusted."""
    if not clock_trusted(config, latest_logged):
        return None
    return wall_time(config)


def wall_time(config: TimeConfig) -> datetime:
    """What the clock says, in the site's zone. It is for showing, and never for deciding."""
    return datetime.fromtimestamp(time.time(), UTC).astimezone(zone_of(config))
