"""The time zone in which a site shows its times."""

import os
import time

from appliance.app.clock import zone_of
from appliance.app.site import Site
from appliance.config.file import Config
from appliance.config.last_good import GoodConfig
from appliance.domain.errors import ApplianceError
from appliance.domain.zone import Zone


def site_zone(site: Site) -> Zone:
    """The config's, or else the system's. While the config has an error, the last good one counts, as at the door."""
    try:
        config = GoodConfig.in_force(site).config
    except ApplianceError:
        config = Config()
    system = os.environ.get("TZ") or os.path.realpath("/etc/localtime").partition("zoneinfo/")[2] or time.tzname[0]
    return Zone(config.time.zone or system.lstrip(":"), zone_of(config.time))
