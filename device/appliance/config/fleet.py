"""The settings of a head or a joined door. `appliance fleet` stores all else in the database."""

from pydantic import Field

from appliance.config.section import Section


class FleetConfig(Section):
    """The table [fleet]. A change here takes a restart."""

    silent_seconds: float = Field(default=20, ge=4, le=86400)  # After which a door raises an alarm at the head.
    program: str = Field(default="nats-server", pattern=r"^[^\x00]+$")
    # For a head that has moved, these two take the place of what was stored at the start.
    listen: str | None = None
    servers: list[str] = Field(default_factory=list)


class FleetSections(Section):
    """The part of the config that concerns several doors."""

    fleet: FleetConfig = Field(default_factory=FleetConfig)
