"""Whether the wall clock can be believed. After a power cut it looks plausible, yet lags by the outage."""

from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from appliance.config.schedules import TimeConfig

SYNCHRONISED = Path("/run/systemd/timesync/synchronized")  # In memory, so it tells of this boot alone.


def clock_trusted(time: TimeConfig) -> bool:
    return time.trust == "always" or SYNCHRONISED.exists()


def local_time(time: TimeConfig) -> datetime | None:
    """Now, in the site's zone. None while the clock is not trusted."""
    if not clock_trusted(time):
        return None
    return datetime.now(UTC).astimezone(ZoneInfo(time.zone) if time.zone else None)
