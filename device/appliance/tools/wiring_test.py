"""Walks an installer through the relay, the inputs and the reader, on the running daemon."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from appliance.app.client import Client
from appliance.app.door_orders import GetStatus, TakeLastCard, Unlock
from appliance.app.fleet.orders import TakeDoorCard, other_door
from appliance.config.file import Config
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Input
from appliance.tools.doctor import Finding

WAIT_SECONDS = 30.0
POLL_SECONDS = 0.03
# How to make each input active, and how to end that.
ACTS: dict[Input, tuple[str, str]] = {
    "exit": ("Press and hold the exit button.", "Let it go."),
    "contact": ("Open the door.", "Close it."),
    "tamper": ("Open the case.", "Close it."),
    "fire": ("Trip the fire alarm's relay.", "Reset it."),
}

Seen = TypeVar("Seen")


@dataclass(frozen=True)
class WiringTest:
    """Tries each wired part in turn. `tell` gives the installer an instruction, and `ask` a question."""

    client: Client
    config: Config
    tell: Callable[[str], None]
    ask: Callable[[str], bool]

    def findings(self) -> Iterator[Finding]:
        status = self.client.send(GetStatus())
        if status.inputs and not self.ask("Are the door and the case shut, the button up and the fire alarm quiet?"):
            raise ApplianceError("the walk starts with everything at rest")
        if not status.simulated:
            yield self._relay()
        for name in status.inputs:
            yield self._input(name)
        if self.config.wiegand or self.config.osdp.reader:
            yield self._reader()

    def _relay(self) -> Finding:
        status = self.client.send(GetStatus())
        if status.cause or status.door == "lockdown":
            return Finding("relay", f"not tried, because of: {status.cause or 'lockdown'}", "end that, and walk again")
        if not self.ask("Is the door locked now?"):
            cure = "if the relay is energised, swap lock.active; if not, move the lock between its NO and NC terminals"
            return Finding("relay", "the door is not locked at rest", cure)
        self.client.send(Unlock())
        if not self.ask("Did the lock release just now?"):
            return Finding("relay", "the lock did not release", "check lock.pin, the relay's supply and the lock's")
        self.tell("Wait for the relock.")
        _awaited(lambda: not self.client.send(GetStatus()).cause, self.config.door.release_seconds)
        if not self.ask("Is it locked again?"):
            return Finding("relay", "the lock stayed released", "use a relay module that 3.3 V switches off fully")
        return Finding("relay", "it releases and relocks")

    def _input(self, name: Input) -> Finding:
        def active() -> bool:
            return self.client.send(GetStatus()).inputs[name]

        if active():
            return Finding(name, "active at rest", f"swap inputs.{name}.active, or mend a broken or shorted wire")
        for act, done in zip(ACTS[name], (active, lambda: not active()), strict=True):
            self.tell(act)
            if not _awaited(done):
                return Finding(name, "no change seen", f"wire the switch between inputs.{name}.pin and ground")
        return Finding(name, "it follows its switch")

    def _reader(self) -> Finding:
        if card := await_card(self.client, self.tell):
            return Finding("reader", f"it read card {card}")
        return Finding("reader", "no card read", "see `appliance log`; check its supply, its format, and D0 against D1")


def await_card(client: Client, tell: Callable[[str], None], door: str | None = None) -> str | None:
    """The next card that is read at the door, and never one from before."""
    door = other_door(client, door)
    take = TakeDoorCard(door=door) if door else TakeLastCard()
    client.send(take)
    tell("Present a card.")
    return _awaited(lambda: client.send(take))


def _awaited(look: Callable[[], Seen], longer: float = 0) -> Seen:
    deadline = time.monotonic() + WAIT_SECONDS + longer
    while not (seen := look()) and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
    return seen
