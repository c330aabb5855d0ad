"""The relay, and the note of its wiring from which it is relocked once the daemon is gone."""

from contextlib import suppress
from typing import TYPE_CHECKING

from pydantic import ValidationError

from appliance.app.site import Site
from appliance.config.wiring import Line, WiringSections
from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError, Unavailable
from appliance.files import write_whole

if TYPE_CHECKING:
    from appliance.hardware.gpio import GpioLock


class Relay(Checked):
    """The chip and the pin of the lock's relay."""

    chip: str | None
    line: Line

    def claim(self) -> "GpioLock":
        from appliance.hardware.gpio import GpioLock

        return GpioLock(self.chip, "lock.pin", self.line)


def claim_relay(site: Site, config: WiringSections) -> "GpioLock | None":
    """Locked, and noted before it can be released. None for a simulated lock."""
    relay = Relay(chip=config.gpio.chip, line=config.lock.line) if config.lock.line else None
    noted = None
    # A relay that the config has left behind may still be released, or may no longer be there.
    with suppress(ApplianceError):
        noted = _noted(site)
        if noted and not (relay and (relay.chip, relay.line.pin) == (noted.chip, noted.line.pin)):
            noted.claim().close()
    if relay is None:
        site.relay_path.unlink(missing_ok=True)
        return None
    lock = relay.claim()
    if relay != noted:
        write_whole(site.relay_path, relay.model_dump_json().encode())
    return lock


def relock(site: Site) -> bool:
    """Reads neither the config nor the database. False if the daemon has driven no relay."""
    if relay := _noted(site):
        relay.claim().close()
    return relay is not None


def _noted(site: Site) -> Relay | None:
    try:
        return Relay.model_validate_json(site.relay_path.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError as error:
        raise Unavailable(f"{site.relay_path}: damaged; starting the daemon relocks and writes it anew") from error
