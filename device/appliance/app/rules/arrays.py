"""Changing a list in the config, with its comments kept.

The list's text is written anew, since tomlkit's own edits lose or double a comma beside a comment.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

# In the text of a list of strings or dates, a comment, a line end or a value.
_PART = re.compile(
    r'''#[^\r\n]*|\n|"""(?:\\.|[^\\])*?"{3,5}|"(?:\\.|[^\\"])*"'''
    r"""|'''.*?'{3,5}|'[^']*'|[^\s,#]+(?: [0-9][^\s,#]*)?""",
    re.DOTALL,
)


@dataclass
class _Line:
    value: str = ""  # As it is written.
    comment: str = ""


def set_list(table: Any, key: str, values: Sequence[str]) -> None:
    if isinstance(known := table.get(key), list):
        added = [each for each in dict.fromkeys(values) if each not in known]
        rewrite_list(table, key, [each not in values for each in known], added)
    else:
        table[key] = list(values)


def rewrite_list(table: Any, key: str, dropped: Sequence[bool], added: Sequence[object]) -> None:
    """`dropped` has a mark for each value. Added values take the places of dropped ones, and then follow the rest."""
    import tomlkit

    text = table[key].as_string()
    lines, fresh = _lines(text), [tomlkit.item(each).as_string() for each in added]
    for line, drop in zip([line for line in lines if line.value], dropped, strict=True):
        if drop:
            line.value = fresh.pop(0) if fresh else ""
    lines = [line for line in (*lines, *map(_Line, fresh)) if line.value or line.comment]
    if "\n" in text:
        end = "\r\n" if "\r\n" in text else "\n"
        rows = ("  ".join(filter(None, (line.value and f"{line.value},", line.comment))) for line in lines)
        table[key] = tomlkit.array(f"[{end}{''.join(f'    {row}{end}' for row in rows)}]")
    else:
        table[key] = tomlkit.array(f"[{', '.join(line.value for line in lines)}]")


def _lines(text: str) -> list[_Line]:
    """One for each value, with the comment that follows it, and one for each comment that stands alone."""
    lines = [_Line()]
    for part in _PART.findall(text.strip()[1:-1]):
        if part.startswith("#"):
            lines[-1].comment = part
        else:
            lines.append(_Line(part.strip("\n")))
    return lines
