"""Finding the table of people in a file, and its header."""

import re
from dataclasses import dataclass

from appliance.app.bulk.columns import no_header
from appliance.app.bulk.request import ImportRequest
from appliance.app.bulk.workbook import is_workbook, read_workbook
from appliance.domain.errors import ApplianceError, Cure
from appliance.tables import Layout, RawRow, as_text, csv_rows, find_csv_header, find_header, require_size

MOST_BYTES = 20 * 10**6
MOST_ROWS = 50_000
MOST_LINES = 4 * MOST_ROWS  # That hold anything. It refuses a vast file before it is parsed.
_FENCE = re.compile(r"^[ \t]*(?:```|~~~).*$", re.MULTILINE)
_RULE = re.compile(r"[-=_:*+ ]*|sep=.?")


@dataclass(frozen=True)
class Table:
    """A header, and all other rows that hold anything, above it or below."""

    header: RawRow
    rows: list[RawRow]


def find_table(content: bytes, request: ImportRequest, layout: Layout) -> Table:
    require_size(content, request.source, MOST_BYTES)
    header, rows = (_in_workbook if is_workbook(content) else _in_csv)(content, request, layout)
    rows = [row for row in rows if row.fault or not all(map(_RULE.fullmatch, row.cells))]
    headings = _folded(header)
    rows = [row for row in rows if _folded(row) != headings]  # The header may be repeated on each page.
    if len(rows) > MOST_ROWS:
        raise _too_long(request.source)
    return Table(header, rows)


def _in_csv(content: bytes, request: ImportRequest, layout: Layout) -> tuple[RawRow, list[RawRow]]:
    text = _within_fences(as_text(content, request.source, MOST_BYTES))
    if sum(1 for _ in re.finditer(r"\w[^\r\n]*", text)) > MOST_LINES:
        raise _too_long(request.source)
    found = find_csv_header(text, layout)
    if found is None:
        raise no_header(request.source, layout)
    header, separator = found
    return header, [row for row in csv_rows(text, separator) if row.fault or any(row.cells)]


def _within_fences(text: str) -> str:
    """Text copied from a chat or a wiki has Markdown's fences around the table. Lines keep their numbers."""
    parts = _FENCE.split(text)
    if len(parts) == 3:
        parts[0] = re.sub(r"[^\r\n]", "", parts[0])
        parts[2] = re.sub(r"(?m)^[^,;\t|\n]*$", "", parts[2])  # What may be a further row is never dropped.
    return "".join(parts)


def _in_workbook(content: bytes, request: ImportRequest, layout: Layout) -> tuple[RawRow, list[RawRow]]:
    worksheets, source = read_workbook(content, request.source), request.source
    chosen = [name for name in worksheets if name.casefold() == (request.worksheet or name).casefold()]
    if request.worksheet and not chosen:
        names = ", ".join(map(repr, worksheets))
        raise ApplianceError(f"{source}: no worksheet {request.worksheet!r} among {names}", Cure.NAME_WORKSHEET)
    tables = {}
    for name in chosen:
        rows = [RawRow(line, row) for line, row in enumerate(worksheets[name], 1) if any(row)]
        if len(rows) > MOST_LINES:
            raise _too_long(source)
        if header := find_header(rows, layout):
            tables[name] = header.row, rows
    if not tables:
        raise no_header(source, layout)
    if len(tables) > 1:
        raise ApplianceError(
            f"{source}: the worksheets {', '.join(map(repr, tables))} list people", Cure.NAME_WORKSHEET
        )
    return tables.popitem()[1]


def _folded(row: RawRow) -> list[str]:
    return [cell.casefold() for cell in row.cells if cell]


def _too_long(source: str) -> ApplianceError:
    return ApplianceError(f"{source}: more than {MOST_ROWS} rows; split it")
