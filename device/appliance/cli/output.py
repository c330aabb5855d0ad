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
