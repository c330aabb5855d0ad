"""Changing one rule in the config's text, with its comments and its layout kept."""

import hashlib
from abc import abstractmethod
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import JsonValue, PrivateAttr

from appliance.app.request import Command
from appliance.app.running_door import RunningDoor
from appliance.app.site import Site
from appliance.app.state import SiteState
from appliance.app.transaction import Transaction
from appliance.config.file import MAX_BYTES, Config, parse_config, read_config
from appliance.config.last_good import GoodConfig
from appliance.config.schedules import Group
from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError, Conflict, Cure, Unavailable
from appliance.domain.event import Event, EventKind, FieldChange
from appliance.files import write_whole

if TYPE_CHECKING:
    from tomlkit import TOMLDocument


class Rules(Checked):
    """When people may enter."""

    schedules: dict[str, list[str]]
    groups: dict[str, Group]
    holidays: list[date]
    version: str  # Changes with any of the above, so that a stale form can be told.

    @classmethod
    def of(cls, config: Config) -> Self:
        rules = cls(
            schedules=config.schedules, groups=config.groups, holidays=sorted({*config.time.holidays}), version=""
        )
        return rules.model_copy(update={"version": hashlib.sha256(rules.model_dump_json().encode()).hexdigest()[:16]})

    def changes_since(self, before: "Rules") -> tuple[FieldChange, ...]:
        old, new = before._loggable(), self._loggable()
        keys = [key for key in old | new if old.get(key) != new.get(key)]
        return tuple(FieldChange(field=key, old=old.get(key), new=new.get(key)) for key in keys)

    def _loggable(self) -> dict[str, JsonValue]:
        rules: dict[str, JsonValue] = {f"schedule {name}": list(spans) for name, spans in self.schedules.items()}
        for name, group in self.groups.items():
            rules[f"group {name}"] = group.schedule + (f" at {', '.join(group.doors)}" if group.doors else "")
        return rules | {f"holiday {day}": True for day in self.holidays}


@dataclass(frozen=True)
class _Edit:
    before: GoodConfig
    after: GoodConfig


class RuleChange(Command[Rules]):
    """A change to the rules. It is logged, written to the config, and put in force in a running daemon."""

    version: str | None = None  # If given, the change is refused unless the rules are still of this version.

    _edit: _Edit = PrivateAttr()
    _door: RunningDoor | None = PrivateAttr()

    @abstractmethod
    def edit(self, document: "TOMLDocument", config: Config) -> None: ...

    def prepare(self, state: SiteState, door: RunningDoor | None) -> None:
        self._edit, self._door = self._edited(state.site), door

    def run(self, transaction: Transaction) -> Rules:
        site, door = transaction.state.site, self._door
        edit = self._edit if read_config(site.config_path) == self._edit.before.content else self._edited(site)
        rules = Rules.of(edit.after.config)
        if changes := rules.changes_since(Rules.of(edit.before.config)):
            transaction.log(Event(kind=EventKind.RULES, changes=changes))
            # Like a grant, it takes effect only after it has reached the log.
            transaction.on_commit.append(lambda: _write(site, edit.after))
        if door:
            transaction.afterwards.append(partial(door.reload, transaction.actor))
        return rules

    def _edited(self, site: Site) -> _Edit:
        before = GoodConfig.read(site)
        if self.version not in (None, Rules.of(before.config).version):
            raise Conflict("the rules have been changed meanwhile, so this was not stored", Cure.LOOK_AGAIN)
        return _Edit(before, self.applied_to(before, site.config_path))

    def applied_to(self, before: GoodConfig, path: Path) -> GoodConfig:
        """`path` is what to call the config in an error."""
        import tomlkit

        try:
            document = tomlkit.parse(before.content.decode("utf-8-sig"))
            self.edit(document, before.config)
            content = tomlkit.dumps(document).encode()
        except tomlkit.exceptions.TOMLKitError as error:
            raise Conflict(f"{path}: its layout allows no such edit ({error}); edit the file") from error
        if len(content) > MAX_BYTES:
            raise ApplianceError(f"the config would be larger than {MAX_BYTES >> 20} MB")
        after = parse_config(content, path)
        if _apart_from_rules(after) != _apart_from_rules(before.config):
            raise Conflict(f"{path}: its layout allows no such edit; edit the file")
        return GoodConfig(after, content)


def _apart_from_rules(config: Config) -> dict[str, object]:
    return config.model_dump(exclude={"schedules": True, "groups": True, "time": {"holidays"}})


def _write(site: Site, good: GoodConfig) -> None:
    try:
        write_whole(site.config_path.resolve(), good.content)
    except OSError as error:
        raise Unavailable(f"{site.config_path}: {error.strerror}, so the rules stay as they were") from error
    good.keep(site)  # Or a later typo in the file would bring the old rules back.
