"""Making a site, checking its database, and accepting its config."""

import time
from functools import partial
from pathlib import Path

from appliance.app.control import right_to_write
from appliance.app.request import LocalCommand, Maintenance, Query
from appliance.app.site import Site
from appliance.app.state import SiteState
from appliance.app.transaction import Transaction
from appliance.config.cameras import with_camera
from appliance.config.file import STARTER
from appliance.config.last_good import GoodConfig
from appliance.domain.actor import Actor, Permission
from appliance.domain.errors import Conflict, Cure, Unavailable
from appliance.domain.event import Event, EventKind
from appliance.recognition.bundle import Bundle
from appliance.store.access_record import AccessRecord, changes_made
from appliance.store.ledger import Ledger


class CreateSite(Maintenance[None]):
    """Make a site with the starter config, a new key and this bundle."""

    action = "site.create"
    permission = Permission.MANAGE_SITE

    bundle: Path
    camera: tuple[str, ...] = ()  # Lines for [camera].

    def run(self, site: Site, actor: Actor) -> None:
        name = Bundle.open(self.bundle).design.name
        site.make_folder()
        with right_to_write(site) as daemon:
            if daemon:
                raise Conflict(f"{site.home}: a daemon is running on this site", Cure.STOP_DAEMON)
            site.create(self.bundle, with_camera(STARTER, self.camera))
            with site.store() as store:
                store.log.add(Event(kind=EventKind.CREATED, actor=actor.name, facts={"bundle": name}))
                AccessRecord(site.access_path, store.database.vault).write(store, ())


class CheckDatabase(Query[int]):
    """Read and decrypt everyone's record and face. Gives the number of people."""

    action = "site.check"
    permission = Permission.MANAGE_SITE

    def run(self, state: SiteState) -> int:
        state.store.require_readable()
        return len(state.store.people.numbers())


class CheckAccessRecord(Query[str]):
    """Check that the files which a restore relies on are whole, and agree with the database."""

    action = "site.check_access_record"
    permission = Permission.MANAGE_SITE

    def run(self, state: SiteState) -> str:
        site, database = state.site, state.store.database
        record = AccessRecord(site.access_path, database.vault)
        if not (site.access_path.exists() or changes_made(database)):
            return "it is written when the daemon starts, or at the next change"
        for _ in range(3):  # A change may be on its way from the one to the other.
            recorded = record.read()
            whole = recorded.head and record.sound() and not (recorded.behind or recorded.differing(database))
            if whole and Ledger.load(site.ledger_path).removed >= state.store.people.ledger().removed:
                return "it agrees with the database"
            time.sleep(0.2)
        path = site.ledger_path if whole else site.access_path
        raise Unavailable(f"{path}: damaged, or not in step with the database, so a restore could not rely on it")


class AcceptConfig(LocalCommand[None]):
    """Make config.toml the last good config. One with an error is still refused."""

    action = "site.accept_config"
    permission = Permission.MANAGE_SITE

    def run(self, transaction: Transaction) -> None:
        site = transaction.state.site
        transaction.on_commit.append(partial(GoodConfig.load(site.config_path).store, site))
        transaction.log(Event(kind=EventKind.CONFIG, state="accepted"))
