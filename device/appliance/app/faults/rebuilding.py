"""Rebuilding a site's database when some of its pages are damaged."""

from contextlib import closing

from appliance.app.faults.reserve import draw_on_reserve
from appliance.app.site import Site
from appliance.app.staging import scratch
from appliance.store.database import Database
from appliance.store.rebuild import rebuild
from appliance.store.vault import Vault


def rebuild_if_damaged(site: Site) -> bool:
    """Gives whether it was. Only for the holder of the right to write."""
    draw_on_reserve(site.home)
    with closing(Database(site.database_path, Vault.load(site.key_path))) as database:
        if database.outdated:
            database.require_sound()  # Only a restore can upgrade a damaged file.
        if database.outdated or database.sound():
            return False
        with scratch(site.home) as folder:
            rebuild(database, Site(folder).database_path)
    return True
