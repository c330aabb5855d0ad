"""The last config that the door ran on, to fall back on when the file is broken or has lost its content."""

from contextlib import suppress
from dataclasses import dataclass

from appliance.app.site import Site
from appliance.config.file import Config, load_config, parse_config, read_config
from appliance.domain.errors import ApplianceError
from appliance.files import write_whole

LAST_GOOD_NAME = "config.last-good.toml"
# Their defaults may let more people in, or drive no lock, so none goes back to its default by being left out.
GUARDED_KEYS = (
    ("lock", "kind"),
    ("door", "face_alone"),
    ("door", "credential_alone"),
    ("time", "holidays"),
    ("recognition", "risk"),
    ("recognition", "claim_risk"),
)


@dataclass(frozen=True)
class GoodConfig:
    """A config that is fit to run on, with the file's content."""

    config: Config
    content: bytes

    @classmethod
    def read(cls, site: Site) -> "GoodConfig":
        """The site's config.toml. One that looks emptied or cut is refused like one with a typo."""
        site.require()
        content = read_config(site.config_path)
        config = parse_config(content, site.config_path)
        if lost := _lost(site, config):
            raise ApplianceError(f"{site.config_path}: {lost}")
        return cls(config, content)

    def keep(self, site: Site) -> None:
        """Call it once the door runs on this config."""
        path = site.home / LAST_GOOD_NAME
        with suppress(OSError):  # A full disk has its own alarm.
            if not (path.exists() and path.read_bytes() == self.content):
                write_whole(path, self.content)


def last_good_config(site: Site) -> Config | None:
    with suppress(ApplianceError):
        return load_config(site.home / LAST_GOOD_NAME)
    return None


def _lost(site: Site, config: Config) -> str | None:
    last = last_good_config(site)
    if last is None:
        driven = site.relay_path.exists() and "kind" not in config.lock.model_fields_set
        return "lock.kind is missing, though this site has driven a relay; state it" if driven else None
    if config == Config() != last and not any(config.model_dump(exclude_unset=True).values()):
        return f"it sets nothing, unlike {LAST_GOOD_NAME}; if that is meant, delete that file"
    for table, key in GUARDED_KEYS:
        old, new = getattr(last, table), getattr(config, table)
        if key not in new.model_fields_set and getattr(old, key) != getattr(new, key):
            return f"{table}.{key} is missing, though {LAST_GOOD_NAME} sets it; state it, or delete that file"
    return None
