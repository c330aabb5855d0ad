"""A head and its doors on loopback, with the real nats-server. The daemons run in the test's own process."""

import json
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, closing, suppress

import pytest

from appliance.app.door_orders import GetStatus
from appliance.app.fleet.code import Code
from appliance.app.fleet.commands import InviteDoor
from appliance.app.fleet.orders import AwaitDoors, GetDoorsHealth
from appliance.config.fleet import FleetConfig
from appliance.daemon.daemon import Daemon
from appliance.domain.credential import Card, Pin
from appliance.fleet.door.join import join
from appliance.fleet.head.founding import with_cluster, with_own_server
from appliance.store.log.filter import LogFilter
from support.sites import PATIENCE, missing

GROUPS = """
[time]
trust = "always"

[groups]
staff = { schedule = "always", doors = ["front"] }
science = { schedule = "always", doors = ["Front", "lab"] }
"""


def nats_server():
    return shutil.which("nats-server", path=f"{os.environ['PATH']}:/usr/sbin") or missing("needs nats-server")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(look, why=lambda: ""):
    deadline = time.monotonic() + PATIENCE
    while not (seen := look()):
        if time.monotonic() > deadline:
            pytest.fail(f"it never came about: {why()}")
        time.sleep(0.02)
    return seen


def logged(site, event=None, **wanted):
    with site.folder.store() as store:
        return list(store.log.search(LogFilter(events=(event,) if event else (), **wanted), str))


class Cable:
    """A link to one port, which can be cut."""

    def __init__(self, port):
        self.target, self.whole, self._ends = port, True, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.whole = False
        while self._ends:
            with suppress(OSError):
                self._ends.pop().shutdown(socket.SHUT_RDWR)

    def mend(self):
        self.whole = True

    def close(self):
        self.cut()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                threading.Thread(target=self._carry, args=(near,), daemon=True).start()

    def _carry(self, near):
        with near, suppress(OSError), socket.create_connection(("127.0.0.1", self.target)) as far:
            self._ends += [near, far]
            back = threading.Thread(target=self._pump, args=(far, near), daemon=True)
            back.start()
            self._pump(near, far)
            back.join()

    def _pump(self, source, sink):
        with suppress(OSError):
            while self.whole and (data := source.recv(2**16)) and self.whole:
                sink.sendall(data)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Node:
    """One site and its daemon."""

    def __init__(self, site):
        self.site, self.daemon, self.events, self.cables = site, None, [], []

    def start(self, camera="none"):
        self.daemon = Daemon(self.site.folder, str(camera), [self.events.append])
        self._thread = threading.Thread(target=self.daemon.run, daemon=True)
        self._thread.start()
        with self.site.client() as client:
            eventually(client.daemon_running)
        return self

    def stop(self):
        if self.daemon:
            self.daemon.stop()
            self._thread.join()
            self.daemon.__exit__()
            self.daemon = None

    def cut(self):
        for cable in self.cables:
            cable.cut()

    def mend(self):
        for cable in self.cables:
            cable.mend()

    def status(self):
        return self.site.send(GetStatus())

    def present(self, credential):
        """Gives the reason of the decision, or None while a face is awaited."""
        controller, decisions = self.daemon._controller, []
        door, controller._door = controller._door, lambda *made: (decisions.append(made[0]), door(*made))
        try:
            controller.present(credential, "reader")
        finally:
            controller._door = door
        return decisions[-1].reason if decisions else None

    def card(self, number):
        return self.present(Card(number))

    def pin(self, user, digits):
        return self.present(Pin(user, digits))


class Building:
    """`ports` are those of a cluster that is already running. Without them the head runs its own server."""

    def __init__(self, new_office, config=GROUPS, ports=None, start=True, name=None):
        nats_server()
        self.new_office, self.doors, self.cleanup = new_office, {}, ExitStack()
        self.office = new_office("head")
        self.office.configure(config)
        self.ports = ports or [free_port()]
        addresses = [f"127.0.0.1:{port}" for port in self.ports]
        founding = with_cluster(addresses, None) if ports else with_own_server(addresses[0], (), FleetConfig())
        self.office.send(founding.model_copy(update={"name": name}))
        self.head = self.node(self.office)
        if start:
            self.head.start()

    def close(self):
        self.cleanup.close()

    def node(self, site):
        node = Node(site)
        self.cleanup.callback(node.stop)
        return node

    def invite(self, name, **terms):
        return Code.parse(self.office.send(InviteDoor(door=name, **terms)).code)

    def new_site(self, folder, config=""):
        """Its link to the broker runs through cables."""
        node = self.node(self.new_office(folder))
        node.cables = [self.cleanup.enter_context(closing(Cable(port))) for port in self.ports]
        servers = json.dumps([cable.address for cable in node.cables])
        node.site.configure(f'time.trust = "always"\nfleet.servers = {servers}\n{config}')
        return node

    def join(self, node, code, confirmed=False):
        with node.site.client() as client:
            outcome = join(client, code, confirmed)
        if outcome.joined:
            self.doors[outcome.name] = node
        return outcome

    def add(self, name, everyone=False, folder=None, config="", start=True):
        node = self.new_site(folder or name, config)
        self.join(node, self.invite(name, everyone=everyone))
        return node.start() if start else node

    def health(self):
        return {each.name: each for each in self.office.send(GetDoorsHealth())}

    def confirmation(self, person=None, seconds=PATIENCE):
        return self.office.send(AwaitDoors(user=person and person.number, seconds=seconds))

    def settle(self, *names):
        """Until these doors, or all, hold what they should, and the head has their logs as they are now."""
        nodes = {name: self.doors[name] for name in names or self.doors}
        newest = {name: logged(node.site, count=1)[0] for name, node in nodes.items()}

        def settled():
            heard = {each.id for each in logged(self.office)} >= {each.id for each in newest.values()}
            health = self.health()
            return heard and all(health[name].link == "connected" and health[name].confirmed for name in nodes)

        eventually(settled, lambda: [each.model_dump(exclude={"status"}) for each in self.health().values()])


class Cluster:
    """Servers of the owner's own, with JetStream. `more` is added to the config of each."""

    def __init__(self, folder, size, more=""):
        self.folder, self.ports, self._running = folder, [free_port() for _ in range(size)], {}
        routes = [free_port() for _ in range(size)]
        folder.mkdir(exist_ok=True)
        for index, port in enumerate(self.ports):
            peers = json.dumps([f"nats://127.0.0.1:{each}" for each in routes])
            cluster = f'cluster {{ name: doors, listen: "127.0.0.1:{routes[index]}", routes: {peers} }}' * (size > 1)
            own = f'server_name: n{index}\nlisten: "127.0.0.1:{port}"\njetstream {{ store_dir: "store{index}" }}'
            (folder / f"{index}.conf").write_text(f"{own}\n{cluster}\n{more}\n")
            self.start(index)
        eventually(self._ready)

    def _ready(self):
        said = [(self.folder / f"{index}.log").read_text() for index in range(len(self.ports))]
        led = len(said) == 1 or any("metadata leader" in each for each in said)
        return led and all("Server is ready" in each for each in said)

    def start(self, index):
        if index not in self._running:
            with (self.folder / f"{index}.log").open("a") as log:
                command = [nats_server(), "--config", f"{index}.conf"]
                self._running[index] = subprocess.Popen(command, cwd=self.folder, stderr=log)

    def signal(self, number):
        for process in self._running.values():
            process.send_signal(number)

    def kill(self, index):
        if process := self._running.pop(index, None):
            process.kill()
            process.wait()

    def close(self):
        for index in list(self._running):
            self.kill(index)
