"""The one kind of failure that users are shown."""

from typing import TYPE_CHECKING, Any, get_args

if TYPE_CHECKING:
    from pydantic import BaseModel, ValidationError


class ApplianceError(Exception):
    """A failure that the user can mend. Its text is one line that names the cause."""


def describe_invalid(error: "ValidationError", model: "type[BaseModel] | None" = None) -> str:
    """Name the first offending key, and say what was expected of it. Values are left out: some are secrets."""
    problem = error.errors()[0]
    key = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        known = _keys_at(model, problem["loc"][:-1])
        message = f"unknown key; expected one of {', '.join(known)}" if known else "unknown key"
    return f"{key}: {message}" if key else message


def _keys_at(kind: Any, path: tuple[int | str, ...]) -> list[str]:
    fields = getattr(kind, "model_fields", None)
    if fields is None:  # A list, a table or an optional value: look at what it holds.
        return [key for inner in get_args(kind) for key in _keys_at(inner, path)]
    while path and path[0] not in fields:
        path = path[1:]
    return _keys_at(fields[str(path[0])].annotation, path[1:]) if path else list(fields)
