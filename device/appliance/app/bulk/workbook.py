"""The worksheets of an XLSX, XLS or ODS file, as text.

They are read in a child process with little memory, since a tiny file can unpack to gigabytes, or have one far cell
for which calamine lays out up to a hundred million.
"""

import io
import json
import re
import resource
import subprocess
import sys
from collections.abc import Iterator
from datetime import datetime
from xml.etree import ElementTree
from zipfile import ZipFile

from appliance.domain.errors import ApplianceError

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # A zip, and the container of XLS.
MOST_MEMORY = 700 * 10**6
MOST_SECONDS = 60
EXACT_BELOW = 10**15  # Spreadsheets keep 15 digits of a number.
ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def is_workbook(content: bytes) -> bool:
    return content.startswith(SIGNATURES)


def read_workbook(content: bytes, source: str) -> dict[str, list[list[str]]]:
    """The rows of each visible worksheet, from row 1 on, by its name."""
    too_large = ApplianceError(f"{source}: too large or too damaged to read; copy its table to a new workbook")
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__], input=content, capture_output=True, timeout=MOST_SECONDS
        )
    except subprocess.TimeoutExpired as error:
        raise too_large from error
    if child.returncode:
        raise too_large
    result: dict[str, list[list[str]]] | str = json.loads(child.stdout)
    if isinstance(result, str):
        raise ApplianceError(f"{source}: not a workbook that can be read ({result[:200]})")
    return result


def _worksheets(content: bytes) -> dict[str, list[list[str]]] | str:
    """Or why they cannot be read."""
    import python_calamine as calamine

    def text(cell: object) -> str:
        if isinstance(cell, calamine.CellError):
            return cell.value
        if isinstance(cell, int | float) and abs(cell) >= EXACT_BELOW:
            return f"{cell:.14E}"
        if isinstance(cell, float) and cell.is_integer():
            return str(int(cell))
        return cell.isoformat(" ", "seconds") if isinstance(cell, datetime) else str(cell).strip()

    worksheets = {}
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        for each in workbook.sheets_metadata:
            if each.visible == calamine.SheetVisibleEnum.Visible and each.typ == calamine.SheetTypeEnum.WorkSheet:
                sheet = workbook.get_sheet_by_name(each.name)
                rows = [list(map(text, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
                try:
                    merged = [(top, bottom, left) for (top, left), (bottom, _) in sheet.merged_cell_ranges]
                except calamine.MergedCellsNotSupported:
                    merged = list(_merged_in_ods(content, each.name))
                # A group or a date that is merged over several rows holds for each of them.
                for top, bottom, left in merged:
                    for row in rows[top + 1 : bottom + 1]:
                        row[left : left + 1] = rows[top][left : left + 1]
                worksheets[each.name] = rows
    except calamine.CalamineError as error:
        return str(error)
    return worksheets


def _merged_in_ods(content: bytes, worksheet: str) -> Iterator[tuple[int, int, int]]:
    """The first row, last row and column of each cell that spans rows, which calamine does not tell of this format."""
    xml = ZipFile(io.BytesIO(content)).read("content.xml")
    if not re.search(rb'number-rows-spanned="(?!1")', xml):
        return
    for table in ElementTree.fromstring(xml).iter(f"{ODS}table"):
        top = 0
        for row in table.iter(f"{ODS}table-row") if table.get(f"{ODS}name") == worksheet else ():
            left = 0
            for cell in row:
                if (span := int(cell.get(f"{ODS}number-rows-spanned", 1))) > 1:
                    yield top, top + span - 1, left
                left += int(cell.get(f"{ODS}number-columns-repeated", 1))
            top += int(row.get(f"{ODS}number-rows-repeated", 1))


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    sys.stdout.write(json.dumps(_worksheets(sys.stdin.buffer.read())))
