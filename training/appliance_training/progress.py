"""How long work tells of its progress."""

from collections.abc import Callable
from typing import TypeAlias

# Called with the name of a task, the steps done and the steps in all.
Progress: TypeAlias = Callable[[str, int, int], None]


def silent(task: str, done: int, total: int) -> None:
    """Show nothing."""
