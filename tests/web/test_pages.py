"""Each action of the console, checked against the command line or the store."""

import io
import re
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from appliance.access.backoff import MOST_PIN_GUESSES
from appliance.app.accounts.login import hash_password
from appliance.app.accounts.operators import AddOperator
from appliance.app.door_orders import Swipe
from appliance.app.running_door import Picture
from appliance.capture.photos import encode, read_photo
from appliance.domain.credential import hash_secret
from appliance.domain.errors import Unavailable
from appliance.domain.event import Event, EventKind
from appliance.domain.reasons import Reason
from appliance.web import live_view
from support.console import PASSWORD, Visitor, switch_on, upload
from support.sites import PATIENCE, Site

pytestmark = pytest.mark.xdist_group("console")


def stored(site, name):
    with site.folder.store() as store:
        return next(iter(store.people.called(name)), None)


def test_the_door_page_shows_one_zone(builtin_site):
    port = switch_on(builtin_site, '[time]\ntrust = "always"\nzone = "Asia/Tokyo"')
    with builtin_site.running("--camera", "none") as daemon:
        daemon.wait_for("console", state="ready")
        builtin_site.send(Swipe(card="1"))
        assert re.findall(r"\d:\d\d (\S+?)<", Visitor(port).logged_in().get("/").text) == ["JST", "JST"]


def test_unlock_and_lockdown(door, owner):
    _, daemon, _ = door
    owner.post("/lockdown", state="on")
    assert "in lockdown" in owner.get("/").text
    assert owner.post("/unlock").status == 409
    owner.post("/lockdown", state="off")
    assert owner.post("/unlock").status == 303
    daemon.wait_for("lock", state="released", reason="unlock order")
    assert "by operator owner" in owner.get("/log?q=unlock").text


def test_a_page_left_open_can_take_access_away_and_never_gives_it_back(door, owner, orl):
    site = door[0]
    page = owner.enrol("stale", "0051")
    shown = site.person("stale").revision
    site.change("stale", valid_until="2099-03-01", add_cards=["52"])
    assert owner.post(f"{page}/suspend", state="on", revision=shown).status == 303
    assert owner.post(f"{page}/card", lost="0051").status == 303
    assert owner.post(f"{page}/card", drop="52").status == 303
    narrowed = site.person("stale")
    assert (narrowed.suspended, narrowed.valid_cards, narrowed.lost_cards) == (True, (), ("0051",))
    for path, fields in ((page, {"valid_until": ""}), (f"{page}/suspend", {"state": "off"})):
        answer = owner.post(path, revision=shown, **fields)
        assert answer.status == 409 and "load the page again" in answer.text
    assert site.person("stale") == narrowed
    site.remove("stale")
    photo = upload("a.pgm", orl["s10"][0].read_bytes())
    assert owner.post(f"{page}/enrol", name="stale", consent="yes", source="photos", photos=[photo]).status == 404
    assert stored(site, "stale") is None


def test_changing_and_removing_a_person(door, owner):
    site = door[0]
    page = owner.enrol("unedited", "0011")
    edits = {"name": "edited", "staff_id": "E1", "card": "12", "groups": "staff", "valid_until": "2099-03-01 17:30"}
    assert owner.post(page, revision=1, pin="246810", **edits).status == 303
    person = site.person("E1")
    assert (person.name, person.valid_cards, person.groups) == ("edited", ("0011", "12"), ("staff",))
    assert person.pin and 'value="2099-03-01 17:30"' in owner.get(page).text
    assert owner.post(page, revision=2, **edits | {"card": ""}).status == 303
    wrong = {
        "card": ("x", 400),
        "valid_from": ("soon", 400),
        "groups": ("absent", 404),
        "factors": ("x", 400),
        "pin": ("1", 400),
    }
    for key, (value, status) in wrong.items():
        answer = owner.post(page, revision=2, **{key: value})
        assert answer.status == status and "--" not in answer.text, key
    assert owner.post(f"{page}/remove").status == 400
    assert stored(site, "edited") == person
    owner.post(f"{page}/remove", sure="on")
    assert owner.get(page).status == 404


def test_names_stay_text(door, owner):
    site, daemon, _ = door
    name = '="><script>{{7*7}}</script>'
    page = owner.enrol(name, "21")
    with site.client() as orders:
        orders.send(Swipe(card="21"))
    daemon.wait_for("decision", person=name)
    for path in ("/", page, f"{page}/enrol", "/people", "/people?q=<script>", "/log", "/log?q=<script>"):
        text = owner.get(path).text
        assert "&lt;script&gt;{{7*7}}" in text and "<script>" not in text, path
    assert "'=" in owner.get("/people.csv").text


def test_enrolling_from_photos_and_exporting_the_person(door, owner, orl):
    site = door[0]

    def enrol(*photos, consent="signed form"):
        return owner.post("/enrol", name="pictured", consent=consent, source="photos", photos=list(photos))

    assert "consent" in enrol(upload("a.pgm", orl["s5"][0].read_bytes()), consent=" ").text
    assert "choose 1 to" in enrol().text
    assert ">notes.jpg: not a photo" in enrol(upload("../../notes.jpg", b"words")).text
    assert "takes videos too" in enrol(upload("film.mp4", b"words")).text
    assert stored(site, "pictured") is None
    page = enrol(*(upload("image.jpg", photo.read_bytes()) for photo in orl["s5"][:3])).headers["Location"]
    assert "signed form" in owner.get(page).text
    assert site.json("verify", orl["s5"][1], "--claim", "pictured")[0]["person"] == "pictured"
    with zipfile.ZipFile(io.BytesIO(owner.get(f"{page}/export").body)) as archive:
        assert b"signed form" in archive.read("record.txt")
        assert sum(name.startswith("faces/") for name in archive.namelist()) == 3
    assert owner.post("/enrol", name="Pictured", consent="again", source="none", card="5").status == 409
    assert stored(site, "pictured").spectra


def test_an_import_has_a_dry_run_and_reads_only_what_was_uploaded(door, owner, orl):
    site, photo = door[0], orl["s6"][0]

    def send(act, *photos):
        sheet = upload("staff.csv", f"Name;Card;Photo\r\nimported;0031;{photo}\r\n".encode())
        return owner.post("/import", act=act, consent="signed forms", sheet=sheet, photos=list(photos))

    assert "staff.csv, line 2: the photo" in send("import").text
    assert "several photos" in send("import", upload(photo.name, b"1"), upload(photo.name, b"2")).text
    assert "1 new, 0 changed" in send("try", upload(photo.name, photo.read_bytes())).text
    assert stored(site, "imported") is None
    assert send("import", upload(photo.name, photo.read_bytes())).status == 303
    assert (stored(site, "imported").valid_cards, stored(site, "imported").spectra) == (("0031",), ("visible",))
    assert owner.get("/people.csv").text.splitlines() == site("people", "export", "--csv", "-").stdout.splitlines()


def test_the_log_is_searched_paged_and_exported(door, owner):
    site = door[0]
    with site.folder.store() as store:
        for _ in range(101):
            store.log.add(Event(kind=EventKind.DECISION, granted=False, reason=Reason.UNKNOWN_CARD))
    newest = owner.get("/log?q=not+known&outcome=denied").text
    older = newest.partition('href="/log?before=')[2].partition('"')[0].replace("&amp;", "&")
    assert [text.count("card not known") for text in (newest, owner.get(f"/log?before={older}").text)] == [100, 1]
    assert "Nothing to show" in owner.get("/log?until=2001-01-01").text
    assert owner.get("/log?since=soon").status == 400
    # The status of the log and of its export, and whether the log then shows any entry.
    odd = {
        "until=2999-12-31": (200, True),
        "until=9999-12-31": (400, False),
        "since=0001-01-01": (400, False),
        f"before={10**30}": (200, True),
        "before=-1": (200, False),
        "q=%00": (200, False),
        "q=%ff": (200, False),
        "q=%25": (200, False),
    }
    for query, (status, shown) in odd.items():
        page = owner.get(f"/log?{query}")
        assert (page.status, owner.get(f"/log.csv?{query}").status, "not known" in page.text) == (
            status,
            status,
            shown,
        ), query
    assert (
        owner.get("/log.csv?outcome=denied").text.splitlines()
        == site("log", "--denied", "--csv", "-").stdout.splitlines()
    )


def test_a_downloaded_backup_restores(owner, tmp_path):
    owner.enrol("kept", "41")
    for first, second in (("short", "short"), ("several words", "other words")):
        assert owner.post("/backup", passphrase=first, again=second).status == 400
    (tmp_path / "saved").write_bytes(owner.post("/backup", passphrase="several words", again="several words").body)
    board = Site(tmp_path / "new")
    board("restore", tmp_path / "saved", stdin="several words\n", status=0)
    assert "kept" in board.names()


def test_thirty_phone_photos_are_taken_and_every_bad_one_is_named(door, owner, orl):
    def enrol(photos):
        bad = [upload("words.jpg", b"words"), upload("wall.png", encode(np.full((200, 200, 3), 90, np.uint8)))]
        return owner.post("/enrol", name="batch", consent="form", source="photos", photos=[*bad, *photos])

    refused = enrol([]).text
    assert "words.jpg: not a photo" in refused and "wall.png: no face" in refused and 'data-about="photos"' in refused
    # As heavy as a phone's, since decoders ignore what follows a picture.
    heavy = [encode(read_photo(photo)) + bytes(5 * 2**20) for photo in orl["s12"]]
    answer = enrol(upload(f"IMG_{index}.jpg", heavy[index % len(heavy)]) for index in range(30))
    page = owner.get(answer.headers["Location"]).text
    assert "Skipped words.jpg" in page and "Skipped wall.png" in page and stored(door[0], "batch").spectra


def test_a_blocked_pin_is_shown_with_its_cure(door, owner):
    page = owner.enrol("guessed", "61")
    person = door[0].change("guessed", pin_hash=hash_secret("246810"))
    assert f"<kbd>{person.number}</kbd> <kbd>#</kbd>, the PIN" in owner.get(page).text
    with door[0].folder.store() as store:
        store.people.save(
            person.model_copy(update={"pin": person.pin.model_copy(update={"wrong_guesses": MOST_PIN_GUESSES})})
        )
    assert "PIN blocked" in owner.get("/people?q=guessed").text
    assert "A new PIN ends the block" in owner.get(page).text


def test_a_stale_form_suspends_and_says_that_the_rest_is_not_saved(door, owner):
    page = owner.enrol("overtaken", "62")
    form = {"name": "overtaken", "factors": "credential", "revision": 1, "state": "on"}
    form["shown"] = re.search('name="shown" value="(.*?)"', owner.get(page).text)[1]
    door[0].change("overtaken", valid_until="2090-01-01")
    assert owner.post(f"{page}/suspend", **form).status == 303
    answer = owner.post(f"{page}/suspend", valid_until="2099-01-01", **form)
    assert answer.status == 409 and 'value="2099-01-01"' in answer.text and 'name="revision" value="1"' in answer.text
    person = stored(door[0], "overtaken")
    assert (person.suspended, str(person.valid_until)) == (True, "2090-01-01")


def test_an_import_stores_only_what_its_dry_run_showed(door, owner):
    def send(act, card, **more):
        sheet = upload("staff.csv", f"Who,Card,Factors\nshown,{card},credential\n".encode())
        return owner.post("/import", act=act, consent="forms", sheet=sheet, **more)

    assert 'data-about="names"' in send("try", 63).text
    checked = re.search('name="checked" value="(.*?)"', send("try", 63, names="who").text)[1]
    assert "since the dry run" in send("import", 64, names="who", checked=checked).text
    assert stored(door[0], "shown") is None
    assert send("import", 63, names="who", checked=checked).status == 303


def test_damage_and_a_clock_that_ran_ahead_are_shown_and_cured(office):
    port = switch_on(office, '[time]\ntrust = "always"')
    office.add("Ada", "1")
    office.add("Ben", "2", face=1)
    with office.folder.store() as store:
        store.database.run("UPDATE records SET sealed = zeroblob(99) WHERE person = 1")
        store.database.run("UPDATE shots SET sealed = zeroblob(99)")
        store.log.add(Event(kind=EventKind.LOCK, state="locked", time=time.time() + 10**7))
    with office.running("--camera", "none") as daemon:
        daemon.wait_for("console", state="ready")
        owner = Visitor(port).logged_in()
        assert "The clock is right" in owner.get("/").text
        owner.post("/clock")
        assert "not trusted" not in owner.get("/").text
        assert 'href="/people/1">user 1' in owner.get("/people").text
        assert "record is damaged" in owner.get("/people/1").text
        assert owner.post("/people/1/remove", sure="on").status == 303
        assert "record is" not in owner.get("/people").text
        page = owner.get("/people/2").text
        assert "cannot be shown" in page and 'id="suspend"' in page
        assert "Door camera" not in owner.get("/enrol").text
        office.folder.key_path.unlink()
        page = owner.get("/").text
        assert "Log unreadable" in page and 'id="lockdown"' in page


def test_only_one_request_waits_for_a_stalled_camera(monkeypatch):
    asked, answered = threading.Event(), threading.Event()
    picture = Picture(jpeg=b"", time=0, spectrum="visible")

    def stall(_):
        asked.set()
        answered.wait(PATIENCE)
        return picture

    monkeypatch.setattr(live_view, "client", lambda: SimpleNamespace(send=stall))
    shared = live_view.SharedPicture(None)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(shared.get)
        asked.wait(PATIENCE)
        with pytest.raises(Unavailable, match="waiting"):
            shared.get()
        answered.set()
        assert first.result() is picture


@pytest.mark.parametrize("role", ["viewer", "receptionist", "manager"])
def test_no_page_offers_what_the_role_may_not_do(door, owner, role):
    site, _, port = door
    site.send(AddOperator(name=f"a {role}", role=role, password_hash=hash_password(PASSWORD)))
    page = owner.enrol(f"seen by a {role}", str(7000 + len(role)))
    operator = Visitor(port).logged_in(name=f"a {role}")
    site.send(Swipe(card="7999"))
    for path in ("/", "/people", page, *["/cards", "/visitors", f"{page}/enrol"] * (role != "viewer")):
        main = operator.get(path).text.partition("<main>")[2]
        for link in re.findall('(?:href|src)="(/.*?)["#]', main)[:12]:
            assert operator.get(link).status == 200, (path, link)
        for action in re.findall('action="(.*?)"', main):
            # Without its fields a form is a bad request, but only once the role has been let through.
            assert operator.post(action).status != 403, (path, action)
