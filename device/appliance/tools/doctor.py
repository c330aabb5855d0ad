"""Checks of a site, made with the code that the daemon runs, each with its cure."""

import shlex
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from appliance.app.backup.automatic import CheckBackups
from appliance.app.camera import door_frames
from appliance.app.client import Client
from appliance.app.clock import is_behind, local_time
from appliance.app.door_orders import GetLatestLogged, GetStatus
from appliance.app.log.queries import SearchLog
from appliance.app.maintenance import CheckAccessRecord, CheckDatabase
from appliance.app.models.commands import GetBundle, ListRetired
from appliance.app.people.queries import ListPeople
from appliance.app.site import Site
from appliance.capture.frame import Frame
from appliance.config.last_good import GoodConfig
from appliance.config.schedules import ALWAYS, NEVER
from appliance.daemon.daemon import Daemon
from appliance.domain.camera_names import NO_CAMERA
from appliance.domain.errors import ApplianceError
from appliance.domain.event import EventKind
from appliance.domain.reasons import Reason
from appliance.recognition.networks import Networks
from appliance.tools.picture_check import check_picture

LEAST_FREE_BYTES = 200 * 2**20
RECENT_ENTRIES = 200
WATCH_SECONDS, WATCH_GAP = 1.5, 0.4
KERNEL_MODULES = Path("/sys/module")
BOARD = Path("/sys/firmware/devicetree/base/compatible")


@dataclass(frozen=True)
class Finding:
    """The result of one check."""

    check: str
    detail: str
    cure: str | None = None  # None when all is well.


@dataclass(frozen=True)
class Doctor:
    """Checks a site's config, files, camera, clock and wiring."""

    client: Client
    camera: str | None
    _seen: list[Frame] = field(default_factory=list)  # What the camera showed during its check.

    @property
    def site(self) -> Site:
        return self.client.site

    def examine(self) -> Iterator[Finding]:
        """A check gives what it saw, or raises its fault."""
        home = shlex.quote(str(self.site.home))
        checks: list[tuple[str, Callable[[], str], str]] = [
            ("config", self._config, "mend what is named, then run `appliance reload`"),
            (
                "permissions",
                self._permissions,
                f"sudo chown -R --reference={home} {home}; sudo chmod -R u+rw,go= {home}",
            ),
            ("disk", self._disk, "free some space, for example with `sudo journalctl --vacuum-size=50M`"),
            ("database", self._database, "appliance restore FILE"),
            ("access record", lambda: self.client.send(CheckAccessRecord()), "sudo systemctl restart appliance"),
            ("backup", lambda: self.client.send(CheckBackups()), "mend what is named, then run `appliance backup`"),
            ("bundle", self._bundle, "appliance models install standard"),
            ("faces", self._faces, "appliance models rebuild"),
            (
                "camera",
                self._camera,
                "check its cable, and that nothing else has it open; `appliance cameras` gives its `source`",
            ),
            (
                "clock",
                self._clock,
                'sudo timedatectl set-ntp true; or, with a clock battery, set time.trust = "always"',
            ),
            ("strict_gpiod", self._strict_gpiod, "add dtparam=strict_gpiod to /boot/firmware/config.txt, and reboot"),
            ("wiring", self._wiring, "mend what is named, then run `sudo systemctl restart appliance`"),
        ]
        for name, check, cure in checks:
            try:
                yield Finding(name, check())
            except (ApplianceError, OSError, ImportError) as error:
                yield Finding(name, str(error), cure)
                if name in ("config", "database"):  # The other checks rest on these.
                    return
        yield from self._picture()

    def _config(self) -> str:
        GoodConfig.read(self.site)
        return str(self.site.config_path)

    def _permissions(self) -> str:
        folder = self.site.home.stat()
        if folder.st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            raise ApplianceError(f"{self.site.home} is open to other users")
        for path in sorted(self.site.home.iterdir()):
            file = path.stat()
            if file.st_uid != folder.st_uid or not file.st_mode & stat.S_IRUSR:
                raise ApplianceError(f"{path} is not the site owner's to read")
        return "the site is private, and all of it is its owner's"

    def _disk(self) -> str:
        free = shutil.disk_usage(self.site.home).free
        if free < LEAST_FREE_BYTES:
            raise ApplianceError(f"only {free >> 20} MB free; nobody is let in once the log has used up its reserve")
        return f"{free >> 20} MB free"

    def _database(self) -> str:
        return f"{self.client.send(CheckDatabase())} enrolled"

    def _bundle(self) -> str:
        networks = Networks.load(self.client.send(GetBundle()))
        liveness = "" if networks.liveness else "; it cannot judge liveness, so a face needs a card or PIN"
        return f"{networks.bundle.design.name} passes its self-test{liveness}"

    def _faces(self) -> str:
        if retired := self.client.send(ListRetired()):
            names = ", ".join(person.label for person in retired[:5]) + " and others" * (len(retired) > 5)
            raise ApplianceError(f"upside down or unclear, and so not matched: {names}")
        return "every stored face is fit to be matched"

    def _camera(self) -> str:
        if (self.camera or self.site.config().camera.source) == NO_CAMERA:
            return "none, so only cards and PINs that need no face open this door"
        seen = self._seen
        with closing(door_frames(self.client, self.camera, paced=False)) as frames:
            for each in frames:
                if not each.waiting and (not seen or each.time - seen[-1].time >= WATCH_GAP):
                    seen.append(each)
                if seen and each.time - seen[0].time >= WATCH_SECONDS:
                    break
        if not seen:
            raise ApplianceError("it gives no picture")
        frame = seen[0]
        if silent := [spectrum for spectrum, other in frame.others.items() if other is None]:
            raise ApplianceError(f"the {silent[0]} camera gives no picture")
        sizes = [f"{name} {each.image.shape[1]} x {each.image.shape[0]}" for name, each in frame.spectra.items()]
        return ", ".join(sizes)

    def _picture(self) -> Iterator[Finding]:
        if self._seen:
            with suppress(ApplianceError):  # The bundle's own check has told of it.
                finder = Networks.load(self.client.send(GetBundle())).finder
                camera, refused = self.site.config().camera, not self.camera and self._refused_as_not_upright()
                yield Finding("picture", *check_picture(self._seen, finder, camera, refused))

    def _refused_as_not_upright(self) -> bool:
        """Only the newest face counts, and none from before a restart, which a change of `rotate` takes."""
        for event in reversed(list(self.client.send(SearchLog(count=RECENT_ENTRIES)))):
            if event.reason == Reason.NOT_UPRIGHT:
                return True
            if event.kind == EventKind.STARTED or (event.measures and event.measures.frames):
                break
        return False

    def _clock(self) -> str:
        config, latest = self.site.config(), self.client.send(GetLatestLogged())
        if local := local_time(config.time, latest):
            return f"trusted, {local:%a %Y-%m-%d %H:%M %Z}"
        if is_behind(latest):
            raise ApplianceError("behind the log, so not trusted; if it is right, run `appliance trust-clock`")
        dated = any(person.valid_from or person.valid_until for person in self.client.send(ListPeople()))
        if dated or set(config.schedules_used().values()) - {ALWAYS, NEVER}:
            raise ApplianceError("not trusted, so schedules are closed and people with dates are kept out")
        return "not trusted; no schedule or date depends on it, but the log's times may be wrong"

    def _strict_gpiod(self) -> str:
        if not self.site.config().lock.line:
            return "not needed, since the lock is simulated"
        # The kernel has both drivers, and the firmware sets the parameter only for the one that has the header.
        driver = "rp1" if BOARD.exists() and b"brcm,bcm2712" in BOARD.read_bytes() else "bcm2835"
        settings = list(KERNEL_MODULES.glob(f"pinctrl_{driver}/parameters/persist_gpio_outputs"))
        if any(setting.read_text().strip() != "N" for setting in settings):
            raise ApplianceError("the kernel keeps driving the relay after its process dies")
        return "on" if settings else "this kernel has no such setting; keep the resistor on the relay's input"

    def _wiring(self) -> str:
        if not self.client.daemon_running():
            with Daemon(self.site, self.camera, []):
                return "the daemon is not running, but it can claim its pins; OSDP links are checked once it runs"
        status = self.client.send(GetStatus())
        wired = [alarm for alarm in status.alarms if alarm not in ("lost card", "guessing", *status.faults)]
        faults = [f"{name}: {state}" for name, state in status.links.items() if state != "ready"]
        faults += [f"the {alarm} alarm is on: check that input and its `active` level" for alarm in wired]
        faults += status.faults.values()
        faults += [f"{key} has changed since the daemon started" for key in status.restart_for]
        if faults:
            raise ApplianceError("; ".join(faults))
        return "the daemon is running"
