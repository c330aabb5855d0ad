"""Runs the vision process, and starts it again when it hangs or dies."""

import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection

from appliance.app.running_door import Picture
from appliance.daemon.controller import AccessController
from appliance.daemon.outbox import Listener
from appliance.daemon.picture_keeper import PictureKeeper
from appliance.daemon.vision_messages import Ask, Ended, Fault, Report, Setup, Snapshot
from appliance.domain.camera_names import STARTING
from appliance.domain.errors import ApplianceError, Unavailable
from appliance.domain.event import EventKind, health_event
from appliance.domain.kinds import Spectrum

START_SECONDS = 60.0
HANG_SECONDS = 8.0
POLL_SECONDS = 0.3
BACK_OFF = (0.2, 1.0, 2.0, 3.0)
PICTURE_SECONDS = 5.0


class Supervisor:
    """Keeps the vision process running, and passes what it sees to the controller."""

    def __init__(
        self,
        controller: AccessController,
        record: Listener,
        setup: Callable[[], Setup],
        live: bool,
        finished: Callable[[Exception | None], None],
        pictures: PictureKeeper,
    ) -> None:
        """A recording that ends or cannot be read is `finished`. A live camera is tried for ever."""
        self._controller, self._setup, self._live, self._finished = controller, setup, live, finished
        self._record, self._pictures = record, pictures
        self._stopping, self._restarting = threading.Event(), threading.Event()
        self._pictured = threading.Condition()
        self._picture: Picture | None = None
        self._picture_wanted = False
        self._failures = 0
        self.fault: str | None = STARTING
        self.sensors: dict[Spectrum, str | None] = {}  # Each live camera's fault, or None.
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def restart(self) -> None:
        self._restarting.set()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join(HANG_SECONDS)

    def picture(self) -> Picture:
        """The next frame, for enrolment and for aiming the camera."""
        with self._pictured:
            self._picture_wanted = True
            failed = self.fault not in (None, STARTING)
            if failed or not self._pictured.wait(PICTURE_SECONDS) or self._picture is None:
                raise Unavailable(f"the daemon's camera gives no picture: {self.fault or 'it is stalled'}")
            return self._picture

    def _run(self) -> None:
        try:
            while not self._stopping.is_set():
                self._restarting.clear()
                outcome = self._run_child()
                self._controller.lose_sight(recording_ended=isinstance(outcome, Ended))
                if isinstance(outcome, Ended):
                    self._finished(None)
                    return
                if outcome:
                    self._note(outcome.cause)
                    self.sensors = dict.fromkeys(self.sensors, outcome.cause)
                    self._pause(BACK_OFF[min(self._failures, len(BACK_OFF) - 1)])
                    self._failures += 1
        except Exception as error:
            self._finished(error)

    def _run_child(self) -> Ended | Fault | None:
        ours, theirs = socket.socketpair()
        with theirs:
            # Its own session, so that Ctrl-C reaches only the daemon, which then stops it in order.
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", "appliance.daemon.vision_process", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
        try:
            with Connection(ours.detach()) as link:
                return self._converse(link)
        except (EOFError, OSError):
            return Fault("the vision process died")
        finally:
            child.kill()
            # Closing a camera can hang in the kernel, beyond the reach of a signal.
            threading.Thread(target=child.wait, daemon=True).start()

    def _converse(self, link: Connection) -> Ended | Fault | None:
        self._pictures.forget()
        link.send(self._setup())
        patience = START_SECONDS
        self._ask(link)
        while True:
            deadline = time.monotonic() + patience
            while not link.poll(POLL_SECONDS) and not self._interrupted:
                self._controller.see(None)
                if time.monotonic() > deadline:
                    return Fault(f"the vision process hung for {patience:.0f} s")
            if self._interrupted:
                return None
            report: Report | Snapshot | Ended | Fault = link.recv()
            if isinstance(report, Snapshot):
                self._pictures.see(report)
                continue
            if isinstance(report, Fault) and not self._live:
                raise ApplianceError(report.cause, report.cure)
            if not isinstance(report, Report):
                return report
            patience, self._failures = HANG_SECONDS, 0
            self._note_sensors(report.sensors)
            self._note(report.blind)
            self._take(report)
            self._ask(link)

    def _ask(self, link: Connection) -> None:
        try:
            controller = self._controller
            link.send(Ask(controller.focus, self._picture_wanted, controller.expects_qr_code, self._pictures.wanted))
        except BrokenPipeError:
            # A child that has already gone may have left its reason waiting to be read.
            if not link.poll():
                raise

    def _take(self, report: Report) -> None:
        self._controller.see(report.sighting, stale=self._restarting.is_set)
        if report.qr_code:
            self._controller.see_qr_code(report.qr_code, report.time)
        if report.picture:
            picture = report.picture.model_copy(update={"verdict": self._controller.verdict})
            with self._pictured:
                self._picture, self._picture_wanted = picture, False
                self._pictured.notify_all()

    @property
    def _interrupted(self) -> bool:
        return self._stopping.is_set() or self._restarting.is_set()

    def _pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end and not self._stopping.wait(min(POLL_SECONDS, seconds)):
            self._controller.see(None)

    def _note(self, fault: str | None) -> None:
        if fault not in (self.fault, STARTING):
            self.fault = fault
            self._record(health_event(EventKind.VISION, fault))

    def _note_sensors(self, sensors: dict[Spectrum, str | None]) -> None:
        before, self.sensors = self.sensors, sensors
        for spectrum, fault in sensors.items():
            # A lone camera's faults are told as those of vision.
            if len(sensors) > 1 and fault not in (before.get(spectrum, STARTING), STARTING):
                self._record(health_event(EventKind.SENSOR, fault, spectrum=spectrum))
