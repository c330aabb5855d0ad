"""Files that LibreOffice 7.4 saved, of made-up rows.

`saved-*` are `export.csv`, opened and saved in the locale that each names. `hr.*` are one workbook in three formats.
"""

import io
from pathlib import Path
from zipfile import ZipFile

import pytest

from appliance.domain.errors import ApplianceError
from support.importing import GROUPS, exported, imported, sheet_of

FILES = Path(__file__).parent / "libreoffice"
STAFF = """id,name,card,group,until,suspended
7,Émile Roux,21:15890,staff,2030-01-02,no
8,Ada Lee,21:15891,staff,2030-03-04 17:30,yes
"""


def terms(sheet):
    return [(line.name, line.staff_id, line.credentials, line.access) for line in sheet.lines]


@pytest.mark.parametrize("name", ["saved-de.csv", "saved-us.xlsx", "saved-fr.ods"])
def test_an_export_goes_round_with_nothing_lost(name, office, new_office):
    export, saved, other = (FILES / "export.csv").read_bytes(), (FILES / name).read_bytes(), new_office("other")
    for site in (office, other):
        site.configure(GROUPS + "'01' = 'always'\n")
    imported(office, export)
    assert exported(office) == export.decode()
    assert imported(office, saved).counts == "0 new, 0 changed, 10 unchanged"
    imported(other, saved)
    assert exported(other) == export.decode().replace(",0047,", ",47,")  # The same card.


@pytest.mark.parametrize("name", ["hr.xlsx", "hr.ods", "hr.xls"])
def test_a_workbook_with_a_title_dates_formulas_merged_cells_and_a_total(name):
    content = (FILES / name).read_bytes()
    staff = sheet_of(content, worksheet="staff")
    assert terms(staff) == terms(sheet_of(STAFF)) and [line.number for line in staff.lines] == [4, 5]
    rounded, failed = sheet_of(content, worksheet="Broken").bad_rows
    assert "rounded the card" in rounded.message and "#N/A" in failed.message
    with pytest.raises(ApplianceError, match="the worksheets 'Staff', 'Broken' list people"):
        sheet_of(content)


def test_a_cut_workbook_is_refused():
    with pytest.raises(ApplianceError, match="not a workbook that can be read"):
        sheet_of((FILES / "hr.xlsx").read_bytes()[:2000])


def test_a_stray_cell_in_the_far_corner_cannot_exhaust_the_memory():
    content, far = io.BytesIO(), b'<row r="6000"><c r="XFD6000"><v>1</v></c></row></sheetData>'
    with ZipFile(FILES / "saved-us.xlsx") as sound, ZipFile(content, "w") as stray:
        for name in sound.namelist():
            stray.writestr(name, sound.read(name).replace(b"</sheetData>", far))
    with pytest.raises(ApplianceError, match="too large"):
        sheet_of(content.getvalue())
