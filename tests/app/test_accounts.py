"""Operators, tokens and roles."""

import base64
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.app.accounts import login
from appliance.app.accounts.login import ReadAccounts, hash_password, password_matches, step_of_code
from appliance.app.accounts.operators import AddOperator, ChangeOperator, ChangeOwnLogin, LoginChange, RemoveOperator
from appliance.app.accounts.tokens import AddToken, RevokeToken
from appliance.app.backup.create import MakeBackup
from appliance.app.backup.files import SaveBackup
from appliance.app.backup.restore import RestoreBackup
from appliance.app.catalogue import REQUESTS
from appliance.app.enrolment.command import Enrol
from appliance.app.people.disclosure import ExportPerson
from appliance.domain.actor import RIGHTS
from appliance.domain.errors import ApplianceError, Conflict, Forbidden
from appliance.domain.kinds import Role
from appliance.domain.operator import Operator, clean_login
from support.sites import one_error

pytestmark = pytest.mark.usefixtures("quick_scrypt")
PASSPHRASE = "several plain words"


def as_operator(site, role, request, name="someone"):
    with site.client(Operator(name=name, role=role).actor) as client:
        return client.send(request)


def test_the_commands_as_an_owner_types_them(builtin_site):
    site = builtin_site
    assert "Log in as owner" in site("console", "password", stdin="the first password\n", status=0).stdout
    site("operators", "add", "Émile", "--role", "Receptionist", stdin="another password\n", status=0)
    assert "cannot log in until" in site("operators", "add", "ben", "--role", "viewer", status=0).stderr
    assert "already" in one_error(site("operators", "add", "ÉMILE", "--role", "owner"))
    assert "code is wrong" in site("operators", "set", "ben", "--totp", "--role", "owner", stdin="1\n", status=2).stderr
    (secret,) = site("tokens", "add", "hr", "--role", "manager", status=0).stdout.splitlines()
    assert [tuple(each.values()) for each in site.json("operators", "list")] == [
        ("owner", "owner", True, False),
        ("Émile", "receptionist", True, False),
        ("ben", "viewer", False, False),
    ]
    assert site.send(ReadAccounts()).holder_of(secret).actor.name == "token hr"
    assert not [path for path in site.home.iterdir() if secret.encode() in path.read_bytes()]
    site("console", "off", status=0)
    accounts = site.send(ReadAccounts())
    assert not accounts.working and len(accounts.operators) == 3


def test_only_an_owner_may_touch_logins_or_the_key():
    guarded = {"operators", "tokens", "console", "site", "models"}
    reach = {each.action for each in REQUESTS if each.permission in RIGHTS[Role.manager]}
    assert {each for each in reach if each.split(".")[0] in guarded and not each.startswith("models.")} == {
        "operators.change_own",
        "console.note_login",
    }


def test_nobody_changes_their_own_role_or_anothers_login(office):
    for name, role in (("boss", "owner"), ("eve", "viewer")):
        office.send(AddOperator(name=name, role=role, password_hash=hash_password(f"{name}'s password")))
    with pytest.raises(Forbidden):
        as_operator(office, "manager", ChangeOperator(name="eve", role="owner"), "eve")
    mine = LoginChange(password_hash=hash_password("eve's own choice"))
    as_operator(office, "viewer", ChangeOwnLogin(name="boss", login=mine), "eve")
    boss, eve = office.send(ReadAccounts()).operators
    assert password_matches("boss's password", boss.password_hash) and eve.password_hash == mine.password_hash
    for request in (RemoveOperator(name="boss"), ChangeOperator(name="boss", role="viewer")):
        with pytest.raises(Conflict, match="another owner"):
            as_operator(office, "owner", request, "boss")


@pytest.mark.parametrize(
    "more", [{"valid_until": "2099-01-01"}, {"cards": ["2"]}, {"groups": ()}, {"replace": True}, {"factors": "face"}]
)
def test_a_receptionist_adds_shots_to_someone_known_and_nothing_else(more, office):
    office.configure('groups.staff = "never"')
    ada = office.add("Ada", card="1", face=1, groups=["staff"], valid_until="2020-01-01")
    ada = office.change("Ada", factors="credential+face")
    again = {"name": "Ada", "consent": "asked", "person": ada.id, "face": office.shots(1, slice(1, 2))}
    with pytest.raises(Forbidden, match="only a manager"):
        as_operator(office, "receptionist", Enrol(**again, **more, shots_only=False))
    assert as_operator(office, "receptionist", Enrol(**again)).person.valid_until == ada.valid_until
    as_operator(office, "manager", Enrol(**again, **more))


def test_a_restore_brings_back_no_operator_role_or_token(office, tmp_path):
    for name in ("stays", "goes"):
        office.send(AddOperator(name=name, role="owner", password_hash=hash_password("a long password")))
    secret = office.send(AddToken(name="hr", role="manager")).token
    office.send(SaveBackup(file=tmp_path / "old.backup", passphrase=PASSPHRASE))
    for request in (RemoveOperator(name="goes"), ChangeOperator(name="stays", role="viewer"), RevokeToken(name="hr")):
        office.send(request)
    office.folder.database_path.write_bytes(b"lost")
    office.send(RestoreBackup(file=tmp_path / "old.backup", passphrase=PASSPHRASE, reviewer=lambda _: True))
    accounts = office.send(ReadAccounts())
    assert accounts.working == ("operator stays (viewer)",) and not accounts.holder_of(secret)


def test_damage_to_one_login_shuts_out_no_other(office):
    for name in ("ada", "ben"):
        office.send(AddOperator(name=name, role="viewer"))
    with closing(sqlite3.connect(office.folder.database_path)) as database, database:
        damaged = "CAST(substr(value, 1, 30) || x'ff' || substr(value, 32) AS TEXT)"
        database.execute(f"UPDATE settings SET value = {damaged} WHERE name = 'accounts'")
    assert [each.name for each in office.send(ReadAccounts()).operators] == ["ben"]


def test_exports_and_backups_are_logged_with_their_actor(office):
    ada = office.add("Ada", card="1")
    as_operator(office, "manager", ExportPerson(person=ada.id), "mia")
    with pytest.raises(ApplianceError, match="passphrase"):
        as_operator(office, "owner", MakeBackup(passphrase="short"), "nobody")
    as_operator(office, "owner", MakeBackup(passphrase=PASSPHRASE), "boss")
    office("people", "export", "--csv", "-", SUDO_USER="pi", status=0)
    office("log", "--csv", "-", SUDO_USER="pi", status=0)
    assert [(each["event"], each["actor"], each["person"]) for each in office.json("log")[2:]] == [
        ("export", "operator mia", "Ada"),
        ("backup", "operator boss", None),
        ("export", "pi", None),
        ("export", "pi", None),
    ]


@pytest.mark.parametrize(("now", "code"), [(59, "287082"), (1111111109, "081 804"), (20000000000, "353130")])
def test_codes_are_those_of_rfc_6238_and_last_a_step_either_way(now, code):
    secret, step = base64.b32encode(b"12345678901234567890").decode(), now // login.CODE_SECONDS
    assert [step_of_code(code, secret, now + shift) for shift in (-30, 0, 30, 60)] == [step, step, step, None]


@given(st.text(max_size=80))
def test_a_login_name_is_refused_or_plain(typed):
    try:
        name = clean_login(typed)
    except ApplianceError:
        return
    assert name.isprintable() and name == clean_login(name) and not set(name) & set('/<>"=')
