"""A GPIO chip in a folder, behind gpiod's own API. Like a Raspberry Pi's, it keeps its levels when their owner dies."""

import errno
import fcntl
import os
import select
import time
from dataclasses import dataclass
from pathlib import Path

import gpiod
from gpiod.line import Bias, Direction, Edge, Value

PINS = 54
RISING, FALLING = gpiod.EdgeEvent.Type.RISING_EDGE, gpiod.EdgeEvent.Type.FALLING_EDGE


@dataclass
class Board:
    """The side of the wires. Levels are physical: 1 is high."""

    folder: Path

    def history(self, pin):
        """Every level that the pin has been put at, with its monotonic time."""
        path = self.folder / f"{pin}.levels"
        rows = [line.split() for line in path.read_text().splitlines()] if path.exists() else []
        return [(int(level), float(moment)) for level, moment in rows]

    def changes(self, pin):
        levels = [level for level, _ in self.history(pin)]
        return [level for index, level in enumerate(levels) if not index or level != levels[index - 1]]

    def note(self, pin, level):
        with (self.folder / f"{pin}.levels").open("a") as file:
            file.write(f"{level} {time.monotonic()}\n")

    def set(self, pin, level):
        self.note(pin, level)
        self._send(pin, f"{pin} {level} {time.monotonic_ns()}\n")

    def wiegand(self, d0, d1, *frames):
        """Pulses 2 ms apart and frames 100 ms apart, the last of which ends now."""
        moment, edges = time.monotonic_ns() - sum(2 * len(bits) + 100 for bits in frames) * 10**6, ""
        for bits in frames:
            moment += 100 * 10**6
            for bit in bits:
                moment += 2 * 10**6
                pin = d1 if bit == "1" else d0
                edges += f"{pin} 0 {moment}\n{pin} 1 {moment + 50_000}\n"
        self._send(d0, edges)

    def unplug(self, pin):
        self._send(pin, "gone\n")

    def _send(self, pin, edges):
        path = self.folder / f"{pin}.edges"
        if path.exists():
            with os.fdopen(os.open(path, os.O_RDWR), "w") as pipe:
                pipe.write(edges)


class Request:
    def __init__(self, path, config, consumer=None, event_buffer_size=None):
        self.board, self.settings, self.claims = Board(Path(path)), config, []
        self.sequence, self.unread, self.events = 0, b"", []
        self.capacity = event_buffer_size or 16 * len(config)
        for pin in config:
            if pin >= PINS:
                raise ValueError("line offset of out range")
            self.claims.append((self.board.folder / f"{pin}.claim").open("w"))
            try:
                fcntl.flock(self.claims[-1], fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise OSError(errno.EBUSY, "Device or resource busy") from None
        first, *others = paths = [self.board.folder / f"{pin}.edges" for pin in config]
        for each in paths:
            each.unlink(missing_ok=True)
        os.mkfifo(first)
        self.pipe = os.open(first, os.O_RDWR)
        for other in others:
            other.hardlink_to(first)
        for pin, settings in config.items():
            if settings.direction == Direction.OUTPUT:
                self.set_value(pin, settings.output_value)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.release()

    def release(self):
        os.close(self.pipe)
        for claim in self.claims:
            claim.close()

    def set_value(self, pin, value):
        self.board.note(pin, int((value == Value.ACTIVE) != self.settings[pin].active_low))

    def get_value(self, pin):
        level = (self.board.changes(pin) or [self.settings[pin].bias == Bias.PULL_UP])[-1]
        return Value.ACTIVE if level != self.settings[pin].active_low else Value.INACTIVE

    def wait_edge_events(self, timeout):
        seconds = timeout if isinstance(timeout, float) else timeout.total_seconds()
        while select.select([self.pipe], [], [], 0 if self.events else seconds)[0]:
            *lines, self.unread = (self.unread + os.read(self.pipe, 2**16)).split(b"\n")
            for line in lines:
                self._queue(line)
        return bool(self.events)

    def read_edge_events(self):
        read, self.events = self.events[:64], self.events[64:]
        return read

    def _queue(self, line):
        if line == b"gone":
            raise OSError(errno.ENODEV, "No such device")
        pin, level, moment = map(int, line.split())
        settings = self.settings[pin]
        kind, edge = (RISING, Edge.RISING) if level != settings.active_low else (FALLING, Edge.FALLING)
        if settings.edge_detection in (edge, Edge.BOTH):
            self.sequence += 1
            self.events.append(gpiod.EdgeEvent(kind.value, moment, pin, self.sequence, self.sequence))
            del self.events[: -self.capacity]  # The kernel drops the oldest.
