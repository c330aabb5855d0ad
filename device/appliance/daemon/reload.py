"""What a reload can change, and what must wait for a restart."""

from collections.abc import Iterator

from pydantic import BaseModel

from appliance.config.file import Config

LIVE_SECTIONS = ("door", "time", "schedules", "groups", "recognition", "privacy", "console", "backup")


def reloaded(old: Config, new: Config) -> tuple[Config, list[str]]:
    """The config to put in force, and the keys of `new` that it leaves out."""
    config = old.model_copy(update={section: getattr(new, section) for section in LIVE_SECTIONS})
    return config, list(changed_keys(config, new))


def changed_keys(old: BaseModel, new: BaseModel) -> Iterator[str]:
    for key, was in old:
        now = getattr(new, key)
        if isinstance(was, BaseModel) and type(was) is type(now):
            yield from (f"{key}.{inner}" for inner in changed_keys(was, now))
        elif was != now:
            yield key
