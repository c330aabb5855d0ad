"""The last config that the door ran on, to fall back on when the file is broken or has lost some of its content."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from appliance.config.file import Config, parse_config, read_config
from appliance.domain.errors import ApplianceError, Cure
from appliance.files import write_whole

LAST_GOOD_NAME = "config.last-good.toml"
# Without one of these the door may let more people in, drive no lock, miss a fire alarm, keep what it should not, erase
# what it should keep, or make no backups. So none goes back to its default by being left out.
GUARDED_KEYS = (
    "lock.kind",
    "inputs.fire",
    "door.face_alone",
    "door.credential_alone",
    "time.zone",
    "time.holidays",
    "recognition.risk",
    "recognition.claim_risk",
    "privacy.keep_crops",
    "privacy.erase_after_days",
    "privacy.log_days",
    "privacy.picture_days",
    "privacy.picture_megabytes",
    "backup",
    "backup.keep_days",
)


class ConfigFolder(Protocol):
    """A site, as far as its config goes."""

    @property
    def config_path(self) -> Path: ...

    @property
    def relay_path(self) -> Path: ...

    def require(self) -> None: ...


@dataclass(frozen=True)
class GoodConfig:
    """A config that is fit to run on, with the file's content."""

    config: Config
    content: bytes
    fault: ApplianceError | None = None  # If this is the last good one, why config.toml is set aside.

    @classmethod
    def load(cls, path: Path) -> "GoodConfig":
        content = read_config(path)
        return cls(parse_config(content, path), content)

    @classmethod
    def read(cls, site: ConfigFolder) -> "GoodConfig":
        """The site's config.toml. One that looks emptied or cut is refused like one with a typo."""
        site.require()
        own, last = cls.load(site.config_path), _last_good(site)
        if last is None and site.relay_path.exists() and "kind" not in own.config.lock.model_fields_set:
            raise ApplianceError(
                f"{site.config_path}: lock.kind is missing, though this site has driven a relay; state it"
            )
        return own.checked_against(last, site)

    @classmethod
    def in_force(cls, site: ConfigFolder) -> "GoodConfig":
        """The site's config.toml, or while that is refused, the last good one."""
        last = _last_good(site)
        try:
            return cls.load(site.config_path).checked_against(last, site)
        except ApplianceError as error:
            if last is None:
                raise
            return replace(last, fault=error.reworded(f"{error}; the last good config is in force"))

    def checked_against(self, last: "GoodConfig | None", site: ConfigFolder) -> "GoodConfig":
        if last and (loss := self._loss_since(last)):
            raise ApplianceError(f"{site.config_path}: {loss}", Cure.ACCEPT_CONFIG)
        return self

    def keep(self, site: ConfigFolder) -> None:
        """Call it once the door runs on this config."""
        with suppress(OSError):  # A full disk has its own alarm.
            self.store(site)

    def store(self, site: ConfigFolder) -> None:
        path = site.config_path.with_name(LAST_GOOD_NAME)
        if not (path.exists() and path.read_bytes() == self.content):
            write_whole(path, self.content)

    def _loss_since(self, last: "GoodConfig") -> str | None:
        if self.config == last.config:
            return None
        if not any(self.config.model_dump(exclude_unset=True).values()):
            return f"it sets nothing, unlike {LAST_GOOD_NAME}"
        if lost := [key for key in GUARDED_KEYS if _is_lost(key, last.config, self.config)]:
            return f"it leaves out {', '.join(lost)}, which {LAST_GOOD_NAME} sets"
        # People delete whole lines, such as a group at the end, and that must take effect.
        whole_lines = self.content.splitlines() == last.content.splitlines()[: len(self.content.splitlines())]
        if last.content.startswith(self.content) and not whole_lines:
            return f"it looks cut short, ending in the middle of a line of {LAST_GOOD_NAME}"
        return None


def last_good_config(site: ConfigFolder) -> Config | None:
    last = _last_good(site)
    return last.config if last else None


def _last_good(site: ConfigFolder) -> GoodConfig | None:
    with suppress(ApplianceError):
        return GoodConfig.load(site.config_path.with_name(LAST_GOOD_NAME))
    return None


def _is_lost(key: str, before: Config, now: Config) -> bool:
    table, _, name = key.rpartition(".")
    old, new = (getattr(config, table) if table else config for config in (before, now))
    return bool(old and new and name not in new.model_fields_set and getattr(old, name) != getattr(new, name))
