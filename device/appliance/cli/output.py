"""What commands print. Users' text is never read as markup or as a terminal's escape."""

import json
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, TypeVar

import typer

Item = TypeVar("Item")
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]


def say(text: str) -> None:
    print(_one_line(text), flush=True)


def warn(text: str) -> None:
    print(_one_line(text), file=sys.stderr, flush=True)


def say_json(fields: Mapping[str, object]) -> None:
    print(json.dumps(fields), flush=True)


def say_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(len(row[column]) for row in (header, *rows)) for column in range(len(header))]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows))
    print("\n".join(map(_one_line, lines)))


def describe(fields: Mapping[str, object]) -> str:
    """An event in words."""
    if fields["event"] != "decision":
        told = {key: value for key, value in fields.items() if key not in ("event", "id", "time", "sequence")}
        plain = [str(told.pop(key)) for key in ("person", "state", "reason") if told.get(key)]
        rest = [key if value is True else f"{key} {value}" for key, value in told.items() if value]
        return f"{fields['event']} {', '.join(plain + rest)}".strip()
    who = fields["person"] or (fields["claimed"] and f"claiming to be {fields['claimed']}")
    live = {True: "live", False: "not live", None: "liveness not judged"}[fields["live"]]  # type: ignore[index]
    score = "" if fields["score"] is None else f"score {fields['score']:.2f}, "
    measures = f" ({score}{live}, frames {fields['frames']}, {fields['ms']:.0f} ms)" if fields["frames"] else ""
    return f"{'granted' if fields['granted'] else 'denied'}{f' {who}' if who else ''}: {fields['reason']}{measures}"


class Guide:
    """Tells the person at the camera what to do, whenever that changes."""

    def __init__(self) -> None:
        self._last = ""

    def __call__(self, hint: str) -> None:
        if hint != self._last:
            self._last = hint
            warn(f"> {hint}")


def tracked(items: Sequence[Item], description: str) -> Iterable[Item]:
    """The items, behind a progress bar at a terminal."""
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, description, console=Console(stderr=True), transient=True)


@contextmanager
def download_progress() -> Iterator[Callable[[str, int, int | None], None]]:
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress, TaskID

    columns = (*Progress.get_default_columns(), DownloadColumn())
    tasks: dict[str, TaskID] = {}
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bars:

        def show(name: str, done: int, total: int | None) -> None:
            if name not in tasks:
                tasks[name] = bars.add_task(name, total=total)
            bars.update(tasks[name], completed=done)

        yield show


def _one_line(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(ascii(each)[1:-1] if unicodedata.category(each) in ("Cc", "Cs") else each for each in text)
