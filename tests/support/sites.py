"""Driving a site as its users do: through the `appliance` command."""

import json
import os
import queue
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import pytest

from appliance.app import site as folders
from appliance.app.setup import create_site
from appliance.capture.photos import read_photo

COMMAND = [sys.executable, "-m", "appliance"]
PATIENCE = 60


def missing(why):
    """Skip for want of data or a program, except where everything must run."""
    (pytest.fail if os.environ.get("APPLIANCE_TEST_COMPLETE") else pytest.skip)(why)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def one_error(result):
    """The single line that a refused command printed."""
    assert result.returncode == 2, result
    (line,) = result.stderr.splitlines()
    assert line.startswith("error: ")
    return line


def staged(photos, folder, repeats=1):
    """Small photos as a folder of camera frames."""
    folder.mkdir(parents=True)
    for index, photo in enumerate(list(photos) * repeats):
        large = cv2.resize(read_photo(photo), None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
        cv2.imwrite(str(folder / f"{index}.png"), cv2.copyMakeBorder(large, 48, 48, 48, 48, cv2.BORDER_REPLICATE))
    return folder


@dataclass
class Site:
    home: Path

    @classmethod
    def create(cls, home, bundle):
        create_site(folders.Site(home), bundle)
        return cls(home)

    @property
    def folder(self):
        """The product's own view of this site."""
        return folders.Site(self.home)

    def environment(self, **more):
        inherited = {key: value for key, value in os.environ.items() if key != "APPLIANCE_MODELS"}
        return inherited | {"APPLIANCE_HOME": str(self.home)} | {key: str(value) for key, value in more.items()}

    def __call__(self, *words, stdin="", status=None, **environment):
        result = subprocess.run(
            [*COMMAND, *map(str, words)],
            input=stdin,
            capture_output=True,
            text=True,
            env=self.environment(**environment),
            timeout=10 * PATIENCE,
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert status is None or result.returncode == status, result
        return result

    def json(self, *words, **options):
        return json_lines(self(*words, "--json", **options).stdout)

    def enroll(self, name, *words, stdin=""):
        return self("enroll", name, *words, "--consent", "for a test", stdin=stdin, status=0)

    def names(self):
        return [person["name"] for person in self.json("people", "list", status=0)]

    def configure(self, text):
        (self.home / "config.toml").write_text(text)

    @contextmanager
    def running(self, *words, **environment):
        """The daemon, once it has started. It is stopped at the end."""
        command = [*COMMAND, "run", "--json", *map(str, words)]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=self.environment(**environment)
        ) as process:
            daemon = Running(process)
            try:
                daemon.wait_for("started")
                yield daemon
            finally:
                process.terminate()
                try:
                    process.wait(PATIENCE)
                finally:
                    process.kill()
                    daemon.reader.join(PATIENCE)


class Running:
    def __init__(self, process):
        self.process = process
        self.events = []
        self._unread = queue.SimpleQueue()
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()

    def _read(self):
        for line in self.process.stdout:
            self.events.append(json.loads(line))
            self._unread.put(self.events[-1])
        self._unread.put(None)

    def wait_for(self, kind, **fields):
        """The next event of this kind that has these fields."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            try:
                event = self._unread.get(timeout=1)
            except queue.Empty:
                continue
            if event is None:
                break
            if event["event"] == kind and fields.items() <= event.items():
                return event
        pytest.fail(f"no {kind} event with {fields} among {self.events}")

    def children(self):
        return [
            int(pid)
            for path in Path(f"/proc/{self.process.pid}/task").glob("*/children")
            for pid in path.read_text().split()
        ]
