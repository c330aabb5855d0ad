"""The daemon against libosdp's own other end, over pseudo-terminals."""

import os
import time
import tty
from contextlib import contextmanager, suppress

import osdp
import pytest
from osdp import Capability, commands, events

from appliance.app.door_orders import GetStatus, Swipe
from appliance.domain.reasons import Reason
from appliance.hardware.osdp_links import FRESH_SECONDS
from support.rig import CARD, until

KEY, WRONG_KEY = bytes(range(16)), bytes(range(1, 17))
ADDRESS = 7
READ = events.CardRead(data=bytes.fromhex("80800080"), bits=26)


class Cable(osdp.Channel):
    """The far end of a serial line. `path` is the appliance's."""

    def __init__(self, path):
        self.path, self.cut = path, False
        self.plug()

    def plug(self):
        self.far, self.near = os.openpty()
        tty.setraw(self.near)
        os.set_blocking(self.far, False)
        self.path.symlink_to(os.ttyname(self.near))

    def unplug(self):
        self.path.unlink()
        os.close(self.near)
        os.close(self.far)

    def read(self, max_bytes):
        with suppress(BlockingIOError):
            heard = os.read(self.far, max_bytes)
            return b"" if self.cut else heard
        return b""

    def write(self, buf):
        return len(buf) if self.cut else os.write(self.far, buf)

    def flush(self):
        pass


@pytest.fixture
def cable(tmp_path):
    cable = Cable(tmp_path / "ttyUSB0")
    yield cable
    cable.unplug()


@contextmanager
def far_end(role, cable, key):
    """With no key, a reader offers the public install key, and a panel speaks in the clear."""
    keyless = [osdp.LibFlag.InstallMode] if role == "reader" else []
    info = osdp.PDInfo(ADDRESS, cable, key, flags=[osdp.LibFlag.EnforceSecure] if key else keyless)
    if role == "panel":
        device = osdp.ControlPanel([info], osdp.LogLevel.Emergency)
    else:
        offered = (Capability.CardDataFormat, Capability.LEDControl, Capability.AudibleControl)
        capabilities = osdp.PDCapabilities([(each, 1, 1) for each in offered])
        device = osdp.PeripheralDevice(info, capabilities, osdp.LogLevel.Emergency)
    device.start()
    try:
        yield device
    finally:
        device.teardown()


def configure(rig, role, cable):
    rig.site.configure(f'[osdp.{role}]\nport = "{cable.path}"\naddress = {ADDRESS}\nkey = "{KEY.hex(" ").upper()}"')


def decisions(daemon):
    return [event for event in daemon.events if event["event"] == "decision"]


def test_a_reader_opens_the_door_but_not_with_what_it_kept_during_an_outage(rig, cable):
    configure(rig, "reader", cable)
    rig("people", "set", "Ann", "--pin", stdin="246810\n", status=0)
    with rig.running() as daemon:
        with far_end("reader", cable, KEY) as reader:
            until(lambda: rig.order(GetStatus()).links == {"reader": "ready"})
            reader.submit_event(READ)
            assert daemon.wait_for("decision", source="OSDP reader", person="Ann")["granted"]
            green = commands.LED(permanent=commands.PermanentLEDParams(on_color=osdp.LEDColor.Green, on_count=1))
            until(lambda: reader.get_command() == green)
            reader.submit_event(events.KeyPress(data=b"9\x7f1\r246810\r"))
            assert daemon.wait_for("decision")["granted"]
            cable.cut = True
            reader.submit_event(READ)
            time.sleep(1.5 * FRESH_SECONDS)
            cable.cut = False
            stranger = events.CardRead(data=b"\x01\x02\x03\x04", format=osdp.CardFormat.Unspecified)

            def heard_again():
                time.sleep(1.5 * FRESH_SECONDS)
                return decisions(daemon)[2:] or not reader.submit_event(stranger)

            assert until(heard_again)[0]["reason"] == Reason.UNKNOWN_CARD
        cable.unplug()
        until(lambda: str(cable.path) in rig.order(GetStatus()).links["reader"])
        cable.plug()
        with far_end("reader", cable, KEY):
            until(lambda: rig.order(GetStatus()).links == {"reader": "ready"})


def test_a_panel_hears_of_grants_alone_and_of_none_made_during_an_outage(rig, cable):
    configure(rig, "panel", cable)
    with rig.running() as daemon, far_end("panel", cable, KEY) as panel:
        until(lambda: rig.order(GetStatus()).links == {"panel": "ready"})
        rig.amend(suspended=True)
        rig.order(Swipe(card=str(CARD)))
        daemon.wait_for("decision", person="Ann", granted=False)
        rig.amend(suspended=False)
        rig.order(Swipe(card=str(CARD)))
        assert panel.get_event(ADDRESS, 60) == READ
        cable.cut = True
        rig.order(Swipe(card=str(CARD)))
        assert "not sent" in daemon.wait_for("fault")["reason"]
        until(lambda: rig.order(GetStatus()).links != {"panel": "ready"})
        cable.cut = False
        until(lambda: rig.order(GetStatus()).links == {"panel": "ready"})
        panel.submit_command(ADDRESS, commands.Status(type=osdp.StatusReportType.Local))
        assert isinstance(panel.get_event(ADDRESS, 60), events.Status)
        assert panel.get_event(ADDRESS, 0.5) is None


@pytest.mark.parametrize("role", ["reader", "panel"])
@pytest.mark.parametrize("key", [WRONG_KEY, None], ids=["wrong key", "no key"])
def test_a_wrong_key_opens_nothing(role, key, rig, cable):
    configure(rig, role, cable)
    with rig.running() as daemon, far_end(role, cable, key) as device:
        if role == "reader":
            device.submit_event(READ)
        until(lambda: "no secure channel" in rig.order(GetStatus()).links[role])
        if role == "panel":
            rig.order(Swipe(card=str(CARD)))
            assert "not sent" in daemon.wait_for("fault")["reason"]
            assert device.get_event(ADDRESS, 0.3) is None
        else:
            assert not decisions(daemon)
