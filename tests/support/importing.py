"""Reading and importing sheets in the test's own process."""

from appliance.app.bulk.plan import carry_out, plan_import
from appliance.app.bulk.request import ImportRequest
from appliance.app.bulk.sheet import read_sheet, write_sheet
from appliance.app.people.queries import ListPeople

GROUPS = "[groups]\nstaff = 'always'\nNights = 'never'\n"


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def sheet_of(content, **options):
    return read_sheet(as_bytes(content), ImportRequest("file", **options), ("staff", "Nights"))


def planned(site, content, **options):
    with site.client() as client:
        return plan_import(client, as_bytes(content), ImportRequest("file", **options))


def stored(site, plan, approval=None):
    with site.client() as client:
        carry_out(client, plan, "signed forms", approval)
    return plan.report


def imported(site, content, approve=True, **options):
    plan = planned(site, content, **options)
    return stored(site, plan, plan.report.approval if approve else None)


def exported(site):
    return "".join(write_sheet(site.send(ListPeople())))
