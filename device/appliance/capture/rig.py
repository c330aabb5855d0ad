"""The door's cameras, each drained and reopened by its own thread, so that none can hold up another."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from math import inf

from appliance.capture.frame import Frame, Source
from appliance.capture.pairing import PAUSE_SECONDS, paired
from appliance.capture.thermal import changing
from appliance.domain.camera_names import STARTING
from appliance.domain.errors import ApplianceError, Unavailable
from appliance.domain.kinds import Spectrum

BACK_OFF = (0.1, 0.3, 1.0)
STALL_SECONDS = 3.0
OPEN_SECONDS = 10.0
USELESS_SECONDS = 5.0  # Of black or frozen pictures, before the camera is reopened.
STUCK_SECONDS = 30.0  # Longer than any driver's own time-outs.
HANDOVER_SECONDS = 0.5  # Without a visible frame for this long, NIR leads.
OLDEST_SECONDS = 0.1  # A frame that has waited longer is passed over for the next.
BLACK = 4  # No sampled pixel is brighter.
LIT_SECONDS = 1.0
CHECK_SECONDS = 0.2  # A camera that has been lit for `LIT_SECONDS` is checked only this often.
LEADS: tuple[Spectrum, ...] = ("visible", "nir")


class Sensor:
    """One camera's newest usable frame, and what is wrong if there is none."""

    def __init__(self, spectrum: Spectrum, source: Source, arrived: threading.Condition) -> None:
        self.newest: Frame | None = None
        self._spectrum, self._source, self._arrived = spectrum, source, arrived
        self._cause: str | None = STARTING
        self._failures = 0
        self._heard_at = self._usable_at = time.monotonic()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def fault(self) -> str | None:
        patience = {None: STALL_SECONDS, STARTING: OPEN_SECONDS}.get(self._cause, inf)
        stalled = time.monotonic() - self._heard_at > patience
        return f"the {self._spectrum} camera has stalled" if stalled else self._cause

    @property
    def stuck(self) -> bool:
        """Inside its driver, where only the end of the process can reach it."""
        return time.monotonic() - self._heard_at > STUCK_SECONDS

    def close(self) -> None:
        self._closing.set()
        self._thread.join(STALL_SECONDS)

    def _run(self) -> None:
        while True:
            try:
                self._drain()
                self._cause = f"the {self._spectrum} camera's frames ended"
            except ApplianceError as error:
                self._cause = str(error)
            except Exception as error:  # Only its kind is told: a driver's own text may hold a password.
                self._cause = f"the {self._spectrum} camera's driver failed with {type(error).__name__}"
            self._heard_at = time.monotonic()
            if self._closing.wait(BACK_OFF[min(self._failures, len(BACK_OFF) - 1)]):
                return
            self._failures += 1

    def _drain(self) -> None:
        with closing(self._source.frames()) as frames:
            watched = self._watched(frames)
            for frame in changing(watched) if self._spectrum == "thermal" else _lit(watched):
                with self._arrived:
                    self.newest, self._cause, self._failures = frame, None, 0
                    self._usable_at = self._heard_at
                    self._arrived.notify()

    def _watched(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        for count, frame in enumerate(frames):
            self._heard_at = time.monotonic()
            if self._closing.is_set():
                return
            if not count:
                self._usable_at = self._heard_at
            yield frame
            if self._heard_at - self._usable_at > USELESS_SECONDS:
                useless = "frozen" if self._spectrum == "thermal" else "black"
                raise Unavailable(f"the {self._spectrum} camera's picture is {useless}")


def _lit(frames: Iterator[Frame]) -> Iterator[Frame]:
    """Without the black ones."""
    lit_since, checked_at = inf, -inf
    for frame in frames:
        if frame.time - lit_since < LIT_SECONDS or frame.time - checked_at >= CHECK_SECONDS:
            checked_at = frame.time
            if frame.samples.max() <= BLACK:
                lit_since = inf
                continue
            lit_since = min(lit_since, frame.time)
        yield frame


class Rig:
    """The door's live cameras, read together as frames that are paired in time."""

    def __init__(self, sources: Mapping[Spectrum, Source]) -> None:
        self._arrived = threading.Condition()
        self._opened_at = time.monotonic()
        self._taken_time = -inf
        self._sensors = {spectrum: Sensor(spectrum, source, self._arrived) for spectrum, source in sources.items()}
        self._leads = [self._sensors[spectrum] for spectrum in LEADS if spectrum in sources]

    @property
    def health(self) -> dict[Spectrum, str | None]:
        """Each sensor's fault, or None."""
        return {spectrum: sensor.fault for spectrum, sensor in self._sensors.items()}

    @property
    def blind(self) -> str | None:
        """Why no face can be seen, if neither the visible nor the NIR camera works."""
        faults = [sensor.fault for sensor in self._leads]
        return None if None in faults else STARTING if STARTING in faults else faults[0]

    def next(self, patience: float) -> Frame | None:
        """The newest frame not yet taken, with the other sensors' frames of that moment."""
        with self._arrived:
            lead = self._arrived.wait_for(self._untaken, patience)
        if lead is None:
            if self.blind and any(sensor.stuck for sensor in self._leads):
                raise Unavailable(self.blind)
            return None
        self._taken_time = lead.time
        others = {spectrum: sensor for spectrum, sensor in self._sensors.items() if spectrum != lead.spectrum}
        frame = paired(lead, {spectrum: sensor.newest for spectrum, sensor in others.items()})
        opening = lead.time - self._opened_at < PAUSE_SECONDS and any(
            each.fault == STARTING for each in others.values()
        )
        return replace(frame, live=True, waiting=frame.waiting or opening)

    def close(self) -> None:
        for sensor in self._sensors.values():
            sensor.close()

    def _untaken(self) -> Frame | None:
        now = time.monotonic()
        fresh = (each.newest for each in self._leads if each.newest and now - each.newest.time < HANDOVER_SECONDS)
        lead = next(fresh, None)
        return lead if lead and lead.time > max(self._taken_time, now - OLDEST_SECONDS) else None
