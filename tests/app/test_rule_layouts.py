"""Random edits of the rules, in random layouts of the config."""

import random
import re
from datetime import date
from itertools import count
from pathlib import Path

import pytest

from appliance.app.rules.commands import AddHolidays, RemoveGroup, RemoveHoliday, RemoveSchedule, SetGroup, SetSchedule
from appliance.config.file import parse_config
from appliance.config.last_good import GoodConfig

PATH = Path("config.toml")
SPANS = ["Mon-Fri 08:00-18:00", "Sat 9am-1pm", "Sat 9am-2pm", "22:00-06:00"]
DAYS = [date(2030, 12, day) for day in range(24, 29)]


class Layout:
    """Writes a config as someone might."""

    def __init__(self, chance):
        self.chance, self.notes = chance, count()

    def comment(self):
        return self.chance.choice(["", f"  # note {next(self.notes)}, 'a' \"b\" [c]."])

    def value(self, value):
        pick = self.chance.choice
        if isinstance(value, date):
            return pick([str(value), f'"{value:%d %B %Y}"'])
        if isinstance(value, str):
            return pick(['"%s"', "'%s'", '"""%s"""']) % value
        if isinstance(value, dict):
            return "{ " + ", ".join(f"{key} = {self.value(each)}" for key, each in value.items()) + " }"
        text = "["
        for place, each in enumerate(value, 1):
            text += self.gap() + self.value(each) + pick(["", "", self.gap()])
            text += "," if place < len(value) else pick(["", ","])
        return text + self.gap() + "]"

    def gap(self):
        return self.chance.choice(["", " ", f"{self.comment()}\n    ", f"{self.comment()}\n{self.comment()}\n"])

    def text(self, tables):
        top, headed = [], []
        for name, table in tables.items():
            style = self.chance.choice(["headed", "headed", "dotted", "inline"])
            lines = [f"{key} = {self.value(each)}{self.comment()}\n" for key, each in table.items()]
            if style == "inline":
                top.append(f"{name} = {self.value(table)}{self.comment()}\n")
            elif style == "dotted":
                top += [f"{name}.{line}" for line in lines]
            else:
                apart = [key for key, each in table.items() if isinstance(each, dict) and self.chance.random() < 0.6]
                kept = [line for key, line in zip(table, lines, strict=True) if key not in apart]
                headed.append(f"[{name}]{self.comment()}\n{self.comment()}\n" + "".join(kept))
                for key in apart:
                    body = "".join(f"{inner} = {self.value(each)}\n" for inner, each in table[key].items())
                    headed.append(f"[{name}.{key}]{self.comment()}\n{body}")
        self.chance.shuffle(top)
        self.chance.shuffle(headed)
        text = "".join((*top, *headed)).removesuffix(self.chance.choice(["", "\n"]))
        return text.replace("\n", self.chance.choice(["\n", "\r\n"]))


def rules_of(config):
    return {
        "schedules": {name: set(spans) for name, spans in config.schedules.items()},
        "groups": {name: (group.schedule, group.doors) for name, group in config.groups.items()},
        "holidays": set(config.time.holidays),
    }


def random_edit(chance, rules):
    """Makes the same change to `rules`."""
    schedule, group, day = (
        chance.choice(["office", "late"]),
        chance.choice(["staff", "lab", "new"]),
        chance.choice(DAYS),
    )
    kind = chance.choice(["schedules", "groups", "holidays"])
    if kind == "holidays":
        rules[kind] ^= {day}
        return AddHolidays(first=str(day)) if day in rules[kind] else RemoveHoliday(day=day)
    name = schedule if kind == "schedules" else group
    if name in rules[kind] and chance.random() < 0.3:
        del rules[kind][name]
        return RemoveSchedule(name=name) if kind == "schedules" else RemoveGroup(name=name)
    if kind == "schedules":
        rules[kind][name] = set(spans := chance.sample(SPANS, chance.randint(1, 3)))
        return SetSchedule(name=name, spans=spans)
    doors = chance.choice([None, ["front"], ["back", "side"]])
    rules[kind][name] = (chance.choice(["always", "never"]), doors or rules[kind].get(name, (0, []))[1])
    return SetGroup(name=name, schedule=rules[kind][name][0], doors=doors)


@pytest.mark.parametrize("seed", range(4))
def test_any_edit_in_any_layout_changes_only_its_rule(seed):
    chance = random.Random(seed)
    for _ in range(40):
        tables = {
            "time": {"zone": "UTC"} | chance.choice([{}, {"holidays": chance.sample(DAYS, chance.randint(0, 3))}]),
            "schedules": {"office": chance.choice([SPANS[0], SPANS[:2], SPANS[:3]]), "night": SPANS[3:]},
            "groups": {"staff": "always", "lab": {"schedule": "night", "doors": ["lab", "store"]}},
        }
        tables = {name: table for name, table in tables.items() if name == "schedules" or chance.random() < 0.9}
        content = Layout(chance).text(tables | {"door": {"face_alone": "never"}}).encode()
        good = GoodConfig(parse_config(content, PATH), content)
        rules = rules_of(good.config)
        for _ in range(5):
            before, edit = good.content.decode(), random_edit(chance, rules)
            story = f"{edit!r} of\n{before}"
            try:
                good = edit.applied_to(good, PATH)
            except Exception as error:
                pytest.fail(f"{error!r}: {story}")
            assert rules_of(good.config) == rules, story
            if not isinstance(edit, RemoveGroup | RemoveSchedule):
                assert all(note in good.content.decode() for note in re.findall("# note [0-9]+,", before)), story
