"""Restoring a backup. The new files are made in a scratch folder, and enter the site in one step."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from pydantic import Field

from appliance.app.control import right_to_write
from appliance.app.lockdown import HEAD_ALONE, LOCKDOWN, store_lockdown, stored_everywhere
from appliance.app.log.zone import site_zone
from appliance.app.request import Maintenance
from appliance.app.site import REPLACED, Site
from appliance.app.staging import commit, scratch, tidy
from appliance.app.state import ROLE
from appliance.config.file import STARTER, load_config
from appliance.config.last_good import LAST_GOOD_NAME, last_good_config
from appliance.domain.actor import Actor, Permission
from appliance.domain.errors import ApplianceError, Conflict, Cure, Unavailable
from appliance.domain.event import Event, EventKind
from appliance.domain.operator import Accounts
from appliance.domain.person import Person
from appliance.store.access_record import FLEET_SETTINGS, AccessRecord, changes_made
from appliance.store.archive import Archive
from appliance.store.database import Database, LaterRelease
from appliance.store.ledger import Ledger
from appliance.store.merge import Merge, readable
from appliance.store.salvage import open_salvaged
from appliance.store.store import Store
from appliance.store.vault import Vault

SPARE_BYTES = 16 * 2**20
# A setting: the count of changes at which a new board was restored. Until its first change, it is a spare board.
SPARE = "spare_at"


@dataclass(frozen=True)
class Restored:
    """When the backup was made, how many people the site now has, and what the owner should know."""

    made: datetime
    people: int
    notes: tuple[str, ...]  # Each way in which the site now differs from the backup, or has lost something.


@dataclass(frozen=True)
class Review:
    """Those whom a restore would let in, though it cannot know what has been taken from them since the backup."""

    made: datetime
    people: tuple[Person, ...]
    logins: tuple[str, ...]  # The operators and tokens that would work, each with its role.
    record_damaged: bool  # The site did keep a record of its changes, and that cannot be relied on.


def accept_unless_damaged(review: Review) -> bool:
    return not review.record_damaged


Reviewer = Callable[[Review], bool]  # Asked before anything changes. If it gives False, they come back suspended.


class RestoreBackup(Maintenance[Restored]):
    """Restore a backup onto a new board, or mend a damaged site from it."""

    action = "site.restore"
    permission = Permission.MANAGE_SITE

    file: Path
    passphrase: str = Field(repr=False)
    reviewer: Reviewer

    def run(self, site: Site, actor: Actor) -> Restored:
        with self.file.open("rb") as source:
            return restore(site, source, str(self.file), self.passphrase, actor.name, self.reviewer)


def restore(
    site: Site, source: BinaryIO, name: str, passphrase: str, actor: str, reviewer: Reviewer = accept_unless_damaged
) -> Restored:
    """`name` is what to call the source in an error."""
    try:
        archive = Archive(source, passphrase)
        absent = [folder for folder in (site.home, *site.home.parents) if not folder.exists()]
        try:
            site.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            return _restore(site, archive, actor, reviewer)
        finally:
            for folder in absent:
                if folder.exists() and not any(folder.iterdir()):
                    folder.rmdir()
    except ApplianceError as error:
        raise error.reworded(f"{name}: {error}; nothing was changed") from error


def _restore(site: Site, archive: Archive, actor: str, reviewer: Reviewer) -> Restored:
    with right_to_write(site) as daemon:
        if daemon:
            raise Conflict("not restored while the daemon runs", Cure.STOP_DAEMON)
        tidy(site.database_path)
        _require_room(site, archive)
        with scratch(site.home) as folder:
            saved, here, new = (Site(Path(tempfile.mkdtemp(dir=folder))) for _ in range(3))
            archive.unpack(saved.home)
            # The site's database is read from a copy, since opening a damaged one can change it.
            for path in _database_files(site):
                shutil.copy(path, here.home)
            made = site_zone(site if site.config_path.exists() else saved).at(archive.contents.made)
            restored = _Restoration(site, saved, here, new).prepare(made, actor, reviewer)
            site.make_folder()
            commit(new.home, site.database_path)
    return restored


class _Restoration:
    """Fills `new` from the backup's files in `saved` and the copy of the site's database in `here`."""

    def __init__(self, site: Site, saved: Site, here: Site, new: Site) -> None:
        self._site, self._saved, self._here, self._new = site, saved, here, new
        self._vault = Vault.load(saved.key_path)
        self._notes: list[str] = []
        self._aside: list[Path] = []

    def prepare(self, made: datetime, actor: str, reviewer: Reviewer) -> Restored:
        site, new = self._site, self._new
        same_key = _same(site.key_path, self._saved.key_path)
        shutil.copy(self._saved.key_path, new.key_path)
        with ExitStack() as stores:
            saved = stores.enter_context(self._saved.store(upgrade=True))
            own = self._open_here(self._vault, stores)
            if own is None and not same_key:
                self._require_unused(stores)
            # A site made afresh beside its old key has nothing to add.
            if own and readable(own.people.ledger) == Ledger() != saved.people.ledger():
                own = None
            Database.create(new.database_path, self._vault, saved.bundle)
            target = stores.enter_context(new.store())
            target.database.run("PRAGMA foreign_keys = OFF")  # An altered log is copied as it is, for its check.
            ledger, recorded = Ledger.load(site.ledger_path), AccessRecord(site.access_path, self._vault).read()
            merge = Merge(target, saved, own, recorded)
            related = bool(own or recorded.head) or same_key or self._lost_key
            # A site that has made a backup with a count of its changes has also kept a record of them.
            damaged = related and (site.access_path.exists() or changes_made(saved.database) > 0)
            with target.database.transaction():
                merge.people(ledger if related else Ledger(removed=ledger.removed))
                merge.log()
                merge.settings()
                self._notes += merge.notes
                self._choose_bundle(target, saved)
                spare = own is not None and readable(lambda: own.database.setting(SPARE)) == str(merge.changes_here)
                if merge.backup_later:
                    _follow_later_backup(target, saved, spare)
                accepted = self._review(target, merge, made, damaged and not (spare and merge.backup_later), reviewer)
                still_spare = accepted and (spare or not related)
                target.database.set(SPARE, str(changes_made(target.database)) if still_spare else "")
                if target.database.setting(LOCKDOWN) == "on":
                    self._notes.append("The door is in lockdown.")
                facts = {"backup": made.isoformat(timespec="seconds")}
                target.log.add(Event(kind=EventKind.RESTORED, actor=actor, facts=facts))
                if target.database.setting(ROLE):
                    from appliance.app.fleet.restoring import after_restore

                    self._notes += after_restore(target, merge, actor)
            (target.people.ledger() | Ledger(removed=ledger.removed)).add_to(new.ledger_path)
            AccessRecord(new.access_path, self._vault).write(target, range(1, target.people.ledger().highest + 1))
            people = len(list(target.people))
        if site.ledger_path.exists() and ledger == Ledger():
            self._notes.append(f"{site.ledger_path.name} was damaged, and has been written again.")
        if not (merge.lossless or merge.holds_erased):
            self._aside += _database_files(site)
        if not same_key and site.key_path.exists():
            self._aside.append(site.key_path)
        self._choose_settings(related, bool(own))
        self._set_aside()
        return Restored(made, people, tuple(self._notes))

    def _review(self, target: Store, merge: Merge, made: datetime, damaged: bool, reviewer: Reviewer) -> bool:
        database, accepted = target.database, True
        people = [each for each in map(target.people.by_number, sorted(merge.unconfirmed)) if each]
        admitted = tuple(each for each in people if not each.suspended)
        accounts = Accounts() if merge.settings_known else target.accounts.read()
        logins = accounts.working
        if admitted or not merge.settings_known:
            accepted = reviewer(Review(made, admitted, logins, damaged))
        if admitted and not accepted:
            for person in admitted:
                target.people.save(person.model_copy(update={"suspended": True, "revision": person.revision + 1}))
            self._notes.append(f"Suspended until you lift it: {len(admitted)}.")
        if merge.settings_known:
            return accepted
        if damaged and not accepted:
            store_lockdown(database, everywhere=True)
        if logins and not accepted:
            target.accounts.save(accounts.switched_off())
            self._notes.append("The console is off, since its passwords and tokens may have changed after the backup.")
        elif logins:
            self._notes.append(
                "Each console password has been replaced by the one in the backup, and so has each token."
            )
        elif self._site.database_path.exists():
            self._notes.append("The console is off, as in the backup: any password set here has been replaced.")
        return accepted

    @property
    def _lost_key(self) -> bool:
        return self._site.ledger_path.exists() and not readable(lambda: Vault.load(self._site.key_path))

    def _open_here(self, vault: Vault, stores: ExitStack) -> Store | None:
        try:
            return stores.enter_context(open_salvaged(self._here.database_path, vault))
        except LaterRelease as error:
            raise Conflict(f"{self._site.database_path} was written by a later release") from error
        except ApplianceError:
            return None

    def _require_unused(self, stores: ExitStack) -> None:
        vault = readable(lambda: Vault.load(self._site.key_path))
        other = self._open_here(vault, stores) if vault else None
        if other and readable(lambda: other.database.value("SELECT count(*) FROM records")):
            raise Conflict(
                f"it is of another site, and the people enrolled in {self._site.home} would be lost; "
                "remove them first, or restore into an empty folder"
            )

    def _choose_bundle(self, target: Store, saved: Store) -> None:
        for path in self._saved.home.glob("*.bundle"):
            shutil.move(path, self._new.home)
        wanted = (target.bundle, saved.bundle)
        whole = [each for each in wanted if any(at.has_bundle(each) for at in (self._new, self._site))]
        if not whole:
            raise ApplianceError("it holds no bundle")
        target.database.set("bundle", whole[0])
        for number in target.faces.without_template(whole[0]):
            if person := target.people.by_number(number):
                self._notes.append(f"{person.name} has no template for the bundle in use; enrol them again.")

    def _choose_settings(self, related: bool, database_kept: bool) -> None:
        """The site's own are later than its backup's, and may be stricter or match new wiring."""
        site = self._site
        for own, saved in zip(site.settings_paths, self._saved.settings_paths, strict=True):
            if not saved.exists() or _same(own, saved):
                continue
            last_good = site.home / LAST_GOOD_NAME
            if (
                related
                and own == site.config_path
                and not self._config_usable(database_kept)
                and last_good_config(site)
            ):
                shutil.copy(last_good, self._new.config_path)  # Its rules are later than the backup's.
                self._aside += [own] if own.exists() else []
                self._notes.append(f"{own.name} is the one that the door last ran on.")
            elif related and own.exists() and (own != site.config_path or self._config_usable(database_kept)):
                shutil.copy(saved, self._new.home / f"{own.name}.from-backup")
                self._notes.append(f"{own.name} is kept as it is here; the backup's is {own}.from-backup.")
            else:
                shutil.copy(saved, self._new.home)
                self._aside += [own] if own.exists() else []

    def _config_usable(self, database_kept: bool) -> bool:
        """Not one that is broken, nor the one that `init` has just written."""
        path = self._site.config_path
        valid = readable(lambda: load_config(path)) is not None
        return valid and (database_kept or path.read_bytes() != STARTER.encode())

    def _set_aside(self) -> None:
        if self._aside:
            folder = Path(tempfile.mkdtemp(dir=self._new.home, prefix=f"{REPLACED}{datetime.now():%Y-%m-%d}-"))
            for path in self._aside:
                shutil.copy(path, folder)
            self._notes.append(
                f"What was replaced is in {self._site.home / folder.name}. A database there is deleted at "
                "the next change to anyone, or erasure."
            )


def _follow_later_backup(target: Store, saved: Store, spare: bool) -> None:
    """Its lockdowns hold. A spare board has no word of its own on the doors, so it takes the backup's on those too."""
    if stored_everywhere(saved.database):
        store_lockdown(target.database, everywhere=True)
    if saved.database.setting(HEAD_ALONE):
        store_lockdown(target.database, own=True)
    if spare and saved.database.setting(ROLE):
        for name in set(FLEET_SETTINGS) - {HEAD_ALONE}:
            target.database.set(name, saved.database.setting(name) or "")
        target.log.read_door_name()


def _same(one: Path, other: Path) -> bool:
    return one.is_file() and one.read_bytes() == other.read_bytes()


def _database_files(site: Site) -> list[Path]:
    return [path for path in (site.database_path, Path(f"{site.database_path}-wal")) if path.exists()]


def _require_room(site: Site, archive: Archive) -> None:
    """For the unpacked files, the new database and its write-ahead log, and two copies of the old one."""
    needed = 3 * sum(archive.contents.sizes.values()) + 3 * sum(path.stat().st_size for path in _database_files(site))
    if needed + SPARE_BYTES > shutil.disk_usage(site.home).free:
        raise Unavailable(f"restoring it needs {needed + SPARE_BYTES >> 20} MB free in {site.home}")
