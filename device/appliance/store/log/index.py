"""Finding the entries that a filter wants, in the index that the migration `log_index` describes."""

import json
from collections.abc import Callable, Iterable

from appliance.domain.actor import DOOR
from appliance.domain.event import REASONS, EventKind
from appliance.domain.search_text import folded
from appliance.store.database import Database
from appliance.store.log.filter import LogFilter

INDEX_TABLES = ("log_index", "log_patterns")  # They fill themselves as the log is copied.
# Looking up this many entries one by one takes a fraction of the time of a pass over a million.
FEW = 80_000
_IN_PERIOD = "time >= :since AND time < :until"


class LogSearch:
    """One filter, ready to be run over any part of the log as it stood when this was made.

    SQLite cannot know how many entries a set of people or patterns has, so the way in is chosen here: by a condition
    that few entries meet, or else by one pass over the index, which ends once enough are found.
    """

    def __init__(self, database: Database, wanted: LogFilter) -> None:
        self._database = database
        self._conditions: list[str] = []  # The cheapest first.
        self._values: dict[str, object] = {
            "since": float("-inf") if wanted.since is None else wanted.since,
            "until": float("inf") if wanted.until is None else wanted.until,
        }
        ways_in = []  # Each gives at least the entries that meet one condition.
        dated = wanted.since is not None or wanted.until is not None
        by_pattern = f"SELECT sequence FROM log_index WHERE {_IN_PERIOD if dated else 1} AND pattern IN "
        if dated:
            self._conditions.append(_IN_PERIOD)
            ways_in.append(f"SELECT sequence FROM log_index WHERE {_IN_PERIOD}")
        for number, columns in ((wanted.person, ("person", "claimed")), (wanted.nearest, ("nearest",))):
            if number is not None:
                terms = [f"{column} = {number:d}" for column in columns]
                self._conditions.append(" OR ".join(terms))
                ways_in.append(_any_in_log(terms))
        plain, text = self._plain_conditions(wanted), " ".join(_comparable(wanted.text or "").split())
        of_pattern = "1"
        if plain:
            found = database.run(f"SELECT id FROM log_patterns WHERE {plain}", self._values)
            patterns = self._set("patterns", (each for (each,) in found))
            of_pattern = f"pattern IN {patterns}"
            ways_in.append(by_pattern + patterns)
        if text:
            with_text = self._set("with_text", self._patterns_with(text, plain or "1"))
            named = self._set("named", wanted.named_by_text)
            terms = [f"{column} IN {named}" for column in ("person", "claimed")]
            of_pattern = f"pattern IN {with_text} OR ({' OR '.join(terms)}) AND {of_pattern}"
            ways_in.append(" UNION ALL ".join((by_pattern + with_text, _any_in_log(terms))))
        self._conditions.append(of_pattern)
        self._way_in, fewest = None, FEW
        for way in ways_in:
            if (count := database.value(f"SELECT count(*) FROM ({way} LIMIT {fewest})", self._values)) < fewest:
                self._way_in, fewest = way, count

    def sequences(self, span: range, most: int, newest_first: bool = False) -> list[int]:
        if not (span and most > 0):  # SQLite would gather the way in all the same.
            return []
        conditions = [f"sequence IN ({self._way_in})"] if self._way_in else []
        # The plus keeps SQLite from walking the span, where the way in is shorter.
        conditions.append(f"{'+' * bool(self._way_in)}sequence BETWEEN {span.start:d} AND {span.stop - 1:d}")
        where = " AND ".join(f"({each})" for each in (*conditions, *self._conditions))
        order = "DESC" if newest_first else "ASC"
        query = f"SELECT sequence FROM log_index NOT INDEXED WHERE {where} ORDER BY sequence {order} LIMIT {most:d}"
        return [sequence for (sequence,) in self._database.run(query, self._values)]

    def _set(self, name: str, members: Iterable[object]) -> str:
        """SQLite leaves out a test against `()` altogether."""
        self._values[name] = listed = json.dumps(list(members))
        return "()" if listed == "[]" else f"(SELECT value FROM json_each(:{name}))"

    def _plain_conditions(self, wanted: LogFilter) -> str:
        """Those on a pattern, but for the text."""
        terms = [] if wanted.granted is None else [f"granted = {wanted.granted:d}"]
        if wanted.events:
            terms.append(f"event IN {self._set('events', wanted.events)}")
        if wanted.door:
            terms.append(f"door IN {self._set('doors', doors_called(self._database, wanted.door))}")
        if wanted.actor:
            actors = _fitting(self._database, "actor", wanted.actor, lambda name: (name, *name.split(" ", 1)))
            terms.append(f"actor IN {self._set('actors', actors)}")
        return " AND ".join(terms)

    def _patterns_with(self, text: str, plain: str) -> list[int]:
        """SQLite knows the case only of ASCII, so any other words are compared here."""
        codes = [code for code, words in REASONS.items() if text in _comparable(f"{words}\n{code}")]
        outcomes = [outcome for word, outcome in (("granted", 1), ("denied", 0)) if text in word]
        kinds = [kind for kind in EventKind if text in kind]
        doors, actors = (
            [name for name in values_of(self._database, column) if name != DOOR and text in _comparable(name)]
            for column in ("door", "actor")
        )
        sets: dict[str, Iterable[object]] = {
            "reason": codes,
            "granted": outcomes,
            "event": kinds,
            "door": doors,
            "actor": actors,
        }
        terms = [f"{column} IN {self._set(f'{column}_with_text', each)}" for column, each in sets.items()]
        if text.isascii():  # LIKE is quick, and lets through a few too many.
            self._values |= {"text": text, "like": f"%{text.replace(' ', '_')}%"}
            terms.append("words LIKE :like AND instr(lower(replace(words, '_', ' ')), :text)")
        found = " OR ".join(terms)
        query = (
            f"SELECT id, iif({found}, NULL, CAST(words AS BLOB)) FROM log_patterns"
            f" WHERE {plain} AND (length(words) != length(CAST(words AS BLOB)) OR {found})"
        )
        rows = self._database.run(query, self._values)
        return [each for each, words in rows if words is None or text in _comparable(words.decode(errors="replace"))]


def values_of(database: Database, column: str) -> list[str]:
    """Every door, or every actor, that some entry names."""
    rows = database.run(f"SELECT DISTINCT CAST({column} AS BLOB) FROM log_patterns")
    return sorted(name.decode(errors="replace") for (name,) in rows if name)


def doors_called(database: Database, typed: str) -> list[str]:
    return _fitting(database, "door", typed, lambda name: (name,))


def first_misindexed(database: Database, span: range) -> int | None:
    """An entry that searches would miss or mistake, since the index has been altered."""
    sequence: int | None = database.value(
        "SELECT sequence FROM (SELECT * FROM log_indexed WHERE sequence >= ?1 AND sequence < ?2"
        " EXCEPT SELECT * FROM log_index WHERE sequence >= ?1 AND sequence < ?2)",
        [span.start, span.stop],
    )
    return sequence


def _fitting(database: Database, column: str, typed: str, spellings: Callable[[str], Iterable[str]]) -> list[str]:
    key = " ".join(folded(typed).split())
    return [name for name in values_of(database, column) if key in spellings(folded(name))]


def _any_in_log(terms: list[str]) -> str:
    return " UNION ALL ".join(f"SELECT sequence FROM log WHERE {term}" for term in terms)


def _comparable(text: str) -> str:
    return folded(text).replace("_", " ")
