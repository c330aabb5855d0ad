"""A door with readers only."""

import threading

from appliance.app.running_door import Picture
from appliance.daemon.controller import AccessController
from appliance.domain.camera_names import HAS_NO_CAMERA
from appliance.domain.errors import Unavailable
from appliance.domain.kinds import Spectrum

TICK_SECONDS = 0.25


class NoVision:
    """Stands in the `Supervisor`'s place. It only lets time pass, so that a card which waits for a face is refused."""

    def __init__(self, controller: AccessController) -> None:
        self.fault: str | None = None
        self.sensors: dict[Spectrum, str | None] = {}
        self._controller, self._stopping = controller, threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def restart(self) -> None:
        """There is no process to restart."""

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()

    def picture(self) -> Picture:
        raise Unavailable(HAS_NO_CAMERA)

    def _run(self) -> None:
        while not self._stopping.wait(TICK_SECONDS):
            self._controller.see(None)
