"""The table `holdings`: what a door has been sent for each user number, and for its rules."""

from collections.abc import Iterable

from appliance.app.log.unheard import Unheard
from appliance.fleet.messages import HALF, LEFT, RULES, UNKNOWN, is_present
from appliance.store.store import Store


def save_holding(store: Store, number: int, tag: str, revision: int, memo: bytes) -> None:
    """`revision` is the person's at this door, and 0 if there is none."""
    store.database.run("INSERT OR REPLACE INTO holdings VALUES (?, ?, ?, ?)", [number, tag, revision, memo])


def memos_of(store: Store, numbers: Iterable[int]) -> tuple[bytes, ...]:
    found = (store.database.value("SELECT memo FROM holdings WHERE number = ?", [each]) for each in numbers)
    return tuple(each for each in found if isinstance(each, bytes))


def checked_tags(store: Store) -> dict[int, str]:
    """The tags, as far as the people here bear them out. What damage or a restore has changed is so sent again."""
    stored = {row[0]: row[1:] for row in store.database.run("SELECT number, tag, revision FROM holdings")}
    tags = {number: str(tag) for number, (tag, _) in stored.items() if number == RULES or not is_present(tag)}
    damage, present = store.damage(), set(store.people.numbers())
    usable = {number for number, _ in store.faces.templates(store.bundle)} | set(store.faces.holders_of_crops())
    for number in present | (stored.keys() - tags.keys()):
        person = None if number in damage.records else store.people.by_number(number)
        tag, revision = stored.get(number, (None, 0))
        if person is None or not is_present(tag) or person.revision < revision:
            tags[number] = 2 * UNKNOWN
        else:
            tags[number] = tag if number in usable and number not in damage.faces else _without_face(tag)
    # The head heeds the log only about those who are listed here, or whom the door should have.
    return dict.fromkeys(Unheard.load(store.database).ids, LEFT) | tags


def _without_face(tag: str) -> str:
    return tag[:HALF] + (UNKNOWN if tag[HALF:] else "")
