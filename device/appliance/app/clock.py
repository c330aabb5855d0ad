"""Whether the wall clock can be believed. After a power cut it looks plausible, yet lags by the outage."""

import time
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from appliance.config.schedules import TimeConfig

SYNCHRONISED = Path("/run/systemd/timesync/synchronized")  # In memory, so it tells of this boot alone.


def clock_trusted(config: TimeConfig) -> bool:
    return config.trust == "always" or SYNCHRONISED.exists()


def zone_of(config: TimeConfig) -> ZoneInfo | None:
    """None stands for the system's zone."""
    return ZoneInfo(config.zone) if config.zone else None


def local_time(config: TimeConfig) -> datetime | None:
    """Now, in the site's zone. None while the clock is not trusted."""
    if not clock_trusted(config):
        return None
    return datetime.fromtimestamp(time.time(), UTC).astimezone(zone_of(config))
