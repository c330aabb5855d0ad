"""Every page and every operation of the API, tried with each role and with none."""

import re

import pytest

from appliance.app.accounts.console import ConsoleSetup
from appliance.app.accounts.login import hash_password
from appliance.app.accounts.operators import AddOperator
from appliance.app.accounts.tokens import AddToken
from appliance.config.console import ConsoleConfig
from appliance.web.api.application import create_api
from appliance.web.server import create_app
from support.api import Caller
from support.console import PASSWORD, Visitor, switch_on
from support.office import Office

pytestmark = pytest.mark.xdist_group("rights")
ROLES = ("viewer", "receptionist", "manager", "owner")
# By the least role that may use each. It is written out here, so that a slip in the code cannot agree with itself.
PAGES = {
    "viewer": """GET / /camera /camera/now /people /people/* /log /log.csv /report /report.csv /rules /doors /me
        /static/*
        POST /me/password /me/codes""",
    "receptionist": """GET /enrol /people/*/enrol /people/*/shots/* /sittings/* /visitors /cards /cards/latest
        POST /unlock /alarms /enrol /people/*/enrol /sittings/*/cancel /visitors /people/*/withdraw
        /doors/unlock""",
    "manager": """GET /import /people.csv /people/*/export /log/*.jpg
        POST /lockdown /people/* /people/*/suspend /people/*/card /people/*/shots /people/*/remove /cards /import
        /rules/schedule /rules/group /rules/holiday /doors/lockdown""",
    "owner": """GET /backup /operators POST /backup /clock /operators /operators/change /tokens /tokens/revoke
        /doors/invite /doors/remove""",
}
API = {
    "viewer": """GET /openapi.json /people /people/* /people/*/diagnosis /door /door/picture /alarms /events /events.csv
        /events/stream /report /report.csv /rules /health /metrics /doors /doors/*/picture /confirmation""",
    "receptionist": """GET /people/*/shots/* /sittings/* /door/unknown-cards /doors/*/unknown-cards
        DELETE /passes/* /sittings/*
        POST /people /passes /sittings /sittings/*/approval /door/unlock /alarms/acknowledgement
        /doors/*/unlock""",
    "manager": """GET /people.csv /people/*/export /events/*/picture PUT /doors/*/lockdown PATCH /people/* POST /imports
        PUT /door/lockdown /schedules/* /groups/* /holidays/* DELETE /people/* /schedules/* /groups/* /holidays/*""",
    "owner": """GET /operators /tokens POST /operators /tokens /backup /door/trust-clock PATCH /operators/*
        DELETE /operators/* /tokens/* /doors/* POST /doors""",
}


def least_roles(table):
    found, method = {}, None
    for role, text in table.items():
        for word in text.split():
            method = word if word.isupper() else method
            found |= {} if word.isupper() else {(method, word): role}
    return found


def declared(app, prefix=""):
    rules = ((rule, re.sub("<.*?>", "*", rule.rule).removeprefix(prefix)) for rule in app.url_map.iter_rules())
    return {(method, path) for rule, path in rules for method in rule.methods - {"HEAD", "OPTIONS"}}


@pytest.fixture(scope="module")
def firm(builtin, orl, hall, tmp_path_factory):
    site = Office.create(tmp_path_factory.mktemp("firm") / "site", builtin.bundle)
    site.networks, site.faces = builtin, list(orl.values())
    port, password_hash = switch_on(site), hash_password(PASSWORD)
    site.add("Ada", card="1", face=1)
    for role in ROLES[:-1]:
        site.send(AddOperator(name=role, role=role, password_hash=password_hash))
    tokens = {role: site.send(AddToken(name=role, role=role)).token for role in ROLES}
    with site.running("--camera", hall) as daemon:
        daemon.wait_for("console", state="ready")
        yield site, port, tokens


def test_the_tables_hold_every_page_and_operation():
    pages = create_app(ConsoleSetup(None, ConsoleConfig(), None))
    assert declared(pages) == {*least_roles(PAGES), ("GET", "/login"), ("POST", "/login"), ("POST", "/logout")}
    assert declared(create_api(pages.extensions["console"]), "/api/v1") == set(least_roles(API))


def outcome(answer):
    if answer.status == 401 or answer.headers.get("Location", "").startswith("/login"):
        return "unknown"
    return "forbidden" if answer.status == 403 else "crashed" if answer.status == 500 else "allowed"


def expected(table, role):
    def of(least):
        return "unknown" if role is None else "allowed" if ROLES.index(role) >= ROLES.index(least) else "forbidden"

    return {route: of(least) for route, least in least_roles(table).items()}


@pytest.mark.parametrize("role", [None, *ROLES])
def test_each_role_has_exactly_its_pages(role, firm):
    _, port, tokens = firm
    visitor = Visitor(port).logged_in(name=role) if role else Visitor(port)
    got, bearer = {}, {"Authorization": f"Bearer {tokens['owner']}"}  # A token opens no page.
    for method, rule in least_roles(PAGES):
        path = rule.replace("/static/*", "/static/console.js").replace("*", "1")
        answer = visitor.post(path, bearer, revision=1, shown="") if method == "POST" else visitor.get(path, **bearer)
        got[method, rule] = outcome(answer)
    assert got == expected(PAGES, role)


@pytest.mark.parametrize("role", [None, *ROLES])
def test_each_role_has_exactly_its_operations(role, firm):
    _, port, tokens = firm
    caller, got = Caller(port, tokens.get(role)), {}
    cookie = Visitor(port).logged_in().cookie  # Nor does a login open the API.
    for method, rule in least_roles(API):
        known = "/people/nobody" if method == "DELETE" else "/people/user:1"
        path = rule.replace("/people/*", known).replace("*", "1").replace("/stream", "/stream?seconds=0")
        got[method, rule] = outcome(caller.ask(method, path, {} if method != "GET" else None, Cookie=cookie))
    assert got == expected(API, role)


@pytest.mark.parametrize("role", ROLES)
def test_no_page_offers_a_link_or_a_button_that_its_viewer_may_not_use(role, firm):
    visitor, allowed = Visitor(firm[1]).logged_in(name=role), expected(PAGES, role)
    for (method, rule), verdict in allowed.items():
        page = visitor.get(rule.replace("*", "1")) if (method, verdict) == ("GET", "allowed") else None
        if page and page.headers.get_content_type() == "text/html":
            for kind, path in re.findall(r' (href|src|formaction)="(/[^"?#]*)', page.text):
                route = "POST" if kind == "formaction" else "GET", re.sub(r"\d+|console\.\w+", "*", path)
                assert allowed[route] == "allowed", (rule, path)
