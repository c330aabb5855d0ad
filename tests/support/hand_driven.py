"""The real daemon in the test's own process, with its loop and its watch turned by hand, and no camera."""

import sqlite3
import time
from contextlib import closing

from appliance.app.door_orders import GetStatus
from appliance.app.log.queries import SearchLog
from appliance.daemon.daemon import Daemon
from appliance.domain.credential import Card
from appliance.hardware.simulated import SimulatedLock
from support.sites import PATIENCE, TESTER


class HandDriven:
    def __init__(self, site):
        self.site, self.lock, self.decisions = site, SimulatedLock(), []
        self.daemon = Daemon(site.folder, "none", [], self.lock)
        self.writer, self.controller = self.daemon._writer, self.daemon._controller
        self.controller._door = self._decided
        self.daemon.announce_start()
        self.status()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.daemon.loop.stop()
        self.daemon.loop.run()
        self.daemon.__exit__()

    def _decided(self, decision, tag):
        self.decisions.append(decision)
        self.daemon.loop.decide(decision, tag)

    @property
    def released(self):
        return bool(self.lock.changes) and self.lock.changes[-1][1]

    def settle(self):
        """Until the loop has taken every step, and the journal has had its events."""
        loop, journal = self.daemon.loop, self.daemon._journal
        while not loop._steps.empty():
            loop.turn(loop._steps.get(), time.monotonic())
        loop.turn(bool, time.monotonic())
        journal.close()
        journal._thread.join(PATIENCE)
        journal.__init__(self.writer.log)

    def send(self, request):
        try:
            return request.send_to(self.daemon, TESTER)
        finally:
            self.settle()

    def status(self):
        self.daemon.watch.look()
        self.settle()
        return self.send(GetStatus())

    def card(self, number, age=0):
        self.controller.read(Card(number), "reader", time.monotonic() - age)
        self.settle()
        return self.decisions[-1]

    def sense(self, name, *levels):
        for active in levels:
            self.daemon.loop.sense(name, active)
        self.settle()

    def press_exit(self):
        self.sense("exit", True, False)

    def walk_through(self):
        self.sense("contact", True, False)

    def logged(self, kind):
        with self.site.client() as client:
            return list(client.send(SearchLog(event=kind)))


def sql(site, *statements):
    """As another program would."""
    with closing(sqlite3.connect(site.folder.database_path, isolation_level=None)) as database:
        return [database.execute(each).fetchall() for each in statements][-1]


def spoil_row(site, table, person):
    sql(site, f"UPDATE {table} SET sealed = zeroblob(length(sealed)) WHERE person = {person}")


def zero_page(site, table, which):
    """One of a table's or an index's leaves, by its place among them. No connection may be open here."""
    pages = sql(site, f"SELECT pageno FROM dbstat WHERE name = '{table}' AND pagetype = 'leaf' ORDER BY path")
    with site.folder.database_path.open("r+b") as file:
        file.seek((pages[which % len(pages)][0] - 1) * 4096)
        file.write(bytes(4096))
