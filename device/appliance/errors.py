"""The one kind of failure that users are shown."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class ApplianceError(Exception):
    """A failure that the user can mend. Its text is one line that names the cause."""


def describe_invalid(error: "ValidationError") -> str:
    """Name the first offending key, and say what was expected of it."""
    problem = error.errors()[0]
    key = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{key}: {message}" if key else message
