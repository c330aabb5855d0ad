"""Each action of the console, checked against the command line or the store."""

import io
import zipfile

import pytest

from appliance.app.door_orders import Swipe
from appliance.domain.event import Event, EventKind
from appliance.domain.reasons import Reason
from support.console import upload
from support.sites import Site

pytestmark = pytest.mark.xdist_group("console")


def stored(site, name):
    with site.folder.store() as store:
        return next(iter(store.people.called(name)), None)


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
    assert "takes photos" in enrol(upload("film.mp4", b"words")).text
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
