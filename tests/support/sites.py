"""Driving a site as its users do: through the `appliance` command, or with the requests behind it."""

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

import pytest

from appliance.app import site as folders
from appliance.app.client import Client
from appliance.app.maintenance import CreateSite
from appliance.app.people.changes import AccessChange, CredentialChange
from appliance.app.people.commands import ChangePerson, RemovePerson
from appliance.app.people.queries import FindPerson
from appliance.demo.doorway import save_frames
from appliance.domain.actor import Actor

COMMAND = [sys.executable, "-m", "appliance"]
PATIENCE = 60
TESTER = Actor.owner("a test")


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
    return save_frames(list(photos), folder, repeats)


@dataclass
class Site:
    home: Path

    @classmethod
    def create(cls, home, bundle):
        cls(home).send(CreateSite(bundle=bundle.path))
        return cls(home)

    @property
    def folder(self):
        """The product's own view of this site."""
        return folders.Site(self.home)

    def client(self, actor=TESTER):
        return Client(self.folder, actor)

    def send(self, request):
        with self.client() as client:
            return client.send(request)

    def person(self, reference):
        return self.send(FindPerson(reference=reference))

    def change(self, reference, **fields):
        """The fields are those of `ChangePerson`, and of the two changes that it holds."""
        credentials, access = (
            kind(**{key: fields.pop(key) for key in kind.model_fields.keys() & fields.keys()})
            for kind in (CredentialChange, AccessChange)
        )
        change = ChangePerson(person=self.person(reference).id, credentials=credentials, access=access, **fields)
        return self.send(change).person

    def remove(self, reference):
        self.send(RemovePerson(person=self.person(reference).id))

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
