"""Which pictures are kept, and for how long. None of this needs the site's lock."""

import shutil
import time
from contextlib import suppress

from appliance.app.state import SiteState
from appliance.config.faces import PrivacyConfig
from appliance.domain.errors import ApplianceError, Unavailable
from appliance.domain.event import Event
from appliance.store.log.pictures import DamagedPictures, Expiry
from appliance.store.store import Store

DAY = 86400.0
MEGABYTE = 10**6
LEAST_FREE_MEGABYTES = 50  # The last of the disk is the log's.


def wants_picture(privacy: PrivacyConfig, granted: bool) -> bool:
    return privacy.pictures == "all" or (privacy.pictures == "refusals" and not granted)


def keep_picture(state: SiteState, entry: Event, jpeg: bytes) -> None:
    """`entry` is a decision that has been read from this site's log. Nothing happens if its picture is not wanted."""
    store, privacy = state.store, state.config.privacy
    if entry.granted is None or not wants_picture(privacy, entry.granted):
        return
    if shutil.disk_usage(state.site.home).free < LEAST_FREE_MEGABYTES * MEGABYTE:
        raise Unavailable(f"none is kept while less than {LEAST_FREE_MEGABYTES} MB of the disk is free")
    now = time.time()
    # Another door that still has a picture which seems too old has, or had, a wrong clock.
    misdated = entry.door not in (None, store.log.door) and entry.time < now - privacy.picture_days * DAY
    taken = None if state.local_time is None else now if misdated else min(entry.time, now)
    store.pictures.add(entry, jpeg, store.usage.running, taken, privacy.picture_megabytes * MEGABYTE)


def picture_of(state: SiteState, event_id: str) -> bytes | None:
    """A JPEG. One whose time is up is not given, even if it has not been erased yet."""
    return state.store.pictures.get(event_id, _expiry(state)) if state.config.privacy.pictures != "off" else None


def with_picture_marks(state: SiteState, entries: list[Event]) -> list[Event]:
    """The log stays readable, whatever has become of the pictures or the config."""
    pictured: set[str] = set()
    with suppress(ApplianceError):
        if state.store.pictures.path.exists() and state.config.privacy.pictures != "off":
            pictured = state.store.pictures.among((each.id for each in entries), _expiry(state))
    return [each.model_copy(update={"has_picture": True}) if each.id in pictured else each for each in entries]


def erase_due_pictures(state: SiteState) -> None:
    """All that the config, their age, a removal or the log's retention no longer allows."""
    privacy, pictures = state.config.privacy, state.store.pictures
    if privacy.pictures == "off":
        pictures.drop_all()
    pictures.drop_expired(_expiry(state), privacy.picture_megabytes * MEGABYTE)
    pictures.drop_orphans()


def erase_orphaned_pictures(store: Store) -> None:
    """After an erasure. If it fails they are unreadable all the same, and the daemon tries again."""
    with suppress(ApplianceError, OSError):
        try:
            store.pictures.drop_orphans()
        except DamagedPictures:
            store.pictures.drop_all()


def _expiry(state: SiteState) -> Expiry:
    """By whichever clock says so first, since the daemon may have been stopped, or the date may be wrong."""
    privacy = state.config.privacy
    seconds = privacy.picture_days * DAY
    by_date = time.time() - seconds if state.local_time else None
    return Expiry(state.store.usage.running - seconds, by_date, grants=privacy.pictures == "all")
