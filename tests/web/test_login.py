"""Logging in under a name, and the pages for logins and rules."""

import base64
import re
import time

import pytest

from appliance.app.accounts.login import _totp, hash_password
from appliance.app.accounts.operators import AddOperator, ChangeOperator, LoginChange, RemoveOperator
from appliance.app.rules.commands import GetRules
from support.api import Caller
from support.console import PASSWORD, Visitor

pytestmark = pytest.mark.xdist_group("console")


def operator(door, name, role="manager"):
    door[0].send(AddOperator(name=name, role=role, password_hash=hash_password(PASSWORD)))
    return Visitor(door[2]).logged_in(name=name.upper())


def test_a_new_role_or_a_removal_counts_at_the_next_click(door):
    mia = operator(door, "mia")
    assert mia.get("/import").status == 200
    door[0].send(ChangeOperator(name="mia", role="viewer"))
    assert mia.get("/import").status == 403
    door[0].send(RemoveOperator(name="mia"))
    assert mia.get("/").status == 303


def test_a_wrong_name_is_answered_like_a_wrong_password_and_not_logged(door):
    visitor = Visitor(door[2])
    visitor.get("/login")
    answers = [visitor.post("/login", name=name, password="wrong") for name in ("a password by mistake", "owner")]
    assert {(each.status, re.search("Wrong.*?[.]", each.text)[0][:10]) for each in answers} == {(403, "Wrong name")}
    door[1].wait_for("login", state="wrong password", actor="operator owner")
    assert "by mistake" not in str(door[1].events)


def test_logging_in_as_oneself_buys_no_more_guesses_at_another(door):
    operator(door, "target")
    insider, statuses = operator(door, "insider", "viewer"), []
    for _ in range(6):
        insider.post("/logout")
        statuses.append(insider.post("/login", name="target", password="a guess").status)
        assert insider.post("/login", name="insider", password=PASSWORD).status == 303
    assert statuses == [403] * 5 + [429]


def test_a_form_sent_after_the_login_has_ended_says_so_and_leads_back(door):
    site, _, port = door
    lee = operator(door, "lee")
    page = lee.enrol("Left waiting", "6001")
    site.send(ChangeOperator(name="lee", login=LoginChange(password_hash=hash_password("a newer password"))))
    dropped = lee.post(f"{page}/suspend", {"Referer": f"http://127.0.0.1:{port}{page}"}, state="on")
    assert "did not happen" in lee.get(dropped.headers["Location"]).text
    assert lee.post("/login", name="lee", password="a newer password").headers["Location"] == page
    assert "did not happen" in lee.get(page).text and "did not happen" not in lee.get(page).text
    assert not site.person("Left waiting").suspended


@pytest.mark.parametrize(
    "target", ["//elsewhere.example", "/%5Celsewhere.example", "https://elsewhere.example", "/%09/x"]
)
def test_a_login_leads_only_to_the_consoles_own_pages(target, owner):
    assert owner.get(f"/login?next={target}").headers["Location"] == "/"


def test_a_tab_from_an_earlier_login_still_works_and_logs_out(door):
    visitor = operator(door, "tabs")
    earlier = visitor.token
    visitor.post("/logout")
    visitor.logged_in(name="tabs")
    assert visitor.post("/logout", token=earlier).status == visitor.get("/").status == 303


def test_one_time_codes_are_paired_asked_for_and_good_once(door):
    zoe = operator(door, "zoe", "viewer")
    secret = re.search('id="secret">(.*?)<', zoe.get("/me").text)[1]
    now, later = (_totp(secret).generate(time.time() + shift).decode() for shift in (0, 30))
    assert len(base64.b32decode(secret)) == 20
    assert zoe.post("/me/codes", present="not hers", code=now).status == 400
    assert zoe.post("/me/codes", present=PASSWORD, code=now).status == 303
    assert secret not in zoe.get("/me").text
    phone = Visitor(door[2])
    phone.get("/login")
    tries = [phone.post("/login", name="zoe", password=PASSWORD, code=code).status for code in ("", now, later, later)]
    assert tries == [403, 403, 303, 403]


def test_a_new_password_ends_other_sessions_and_keeps_this_one(door):
    here, there = operator(door, "uma", "viewer"), Visitor(door[2]).logged_in(name="uma")
    assert here.post("/me/password", present=PASSWORD, password="something new", again="something new").status == 303
    assert (here.get("/").status, there.get("/").status) == (200, 303)


def test_an_owner_makes_a_token_that_is_shown_once_and_revokes_it(owner):
    owner.post("/tokens", name="from the page", role="viewer")
    api = Caller(owner.port, re.search('id="new-token">(.*?)<', owner.get("/operators").text)[1])
    assert api("GET", "/door")["lock"] and "new-token" not in owner.get("/operators").text
    owner.post("/tokens/revoke", name="from the page")
    api("GET", "/door", status=401)


def test_a_stale_page_gives_no_role_or_hours_back(door, owner):
    site = door[0]
    operator(door, "demoted", "viewer")
    assert owner.post("/operators/change", name="demoted", was="owner", role="owner", password="x" * 10).status == 303
    assert Visitor(owner.port).logged_in("x" * 10, "demoted").get("/operators").status == 403
    stale = site.send(GetRules()).version
    assert owner.post("/rules/schedule", name="<late>", spans="daily", version=stale, new="").status == 400
    assert owner.post("/rules/schedule", name="late <b>", spans="Mon\r\nTue", version=stale, new="").status == 303
    assert owner.post("/rules/schedule", name="late <b>", spans="daily", version=stale).status == 409
    assert site.send(GetRules()).schedules["late <b>"] == ["Mon", "Tue"] and "<b>" not in owner.get("/rules").text
