"""Each action of the console, checked against the command line or the store."""

import io
import zipfile

import pytest

from appliance.app.control import daemon_of
from appliance.app.people.changes import Amend, Credentials
from appliance.daemon.orders import Swipe
from support.console import upload
from support.sites import Site

pytestmark = pytest.mark.xdist_group("console")


def stored(site, name):
    with site.folder.store() as store:
        return store.people.by_name(name)


def test_unlock_and_lockdown(door, owner):
    _, daemon, _ = door
    owner.post("/lockdown", state="on")
    assert "in lockdown" in owner.get("/").text
    assert owner.post("/unlock").status == 400
    owner.post("/lockdown", state="off")
    assert owner.post("/unlock").status == 303
    daemon.wait_for("lock", state="released", reason="unlock order")
    assert "by console at 127.0.0.1" in owner.get("/log?q=unlock").text


def test_a_change_touches_only_what_was_edited(door, owner):
    site = door[0]
    page = owner.enrol("edited", "0011")
    with daemon_of(site.folder) as orders:
        orders.perform(Amend(name="edited", credentials=Credentials(card="12")))
    owner.post(page, card="0011", was_card="0011", groups="staff", valid_until="2099-03-01", pin="246810")
    owner.post(f"{page}/suspend", state="on")
    person = stored(site, "edited")
    assert (person.card, person.groups, str(person.valid_until)) == ("12", ("staff",), "2099-03-01")
    assert person.suspended and person.pin_hash
    for wrong in ({"card": "x"}, {"valid_from": "soon"}, {"groups": "absent"}, {"factors": "x"}, {"pin": "1"}):
        assert owner.post(page, **wrong).status == 400
    assert owner.post(f"{page}/remove").status == 400
    assert stored(site, "edited") == person
    owner.post(f"{page}/remove", sure="on")
    assert owner.get(page).status == 404


def test_names_stay_text(door, owner):
    site, daemon, _ = door
    name = '="><script>{{7*7}}</script>'
    page = owner.enrol(name, "21")
    with daemon_of(site.folder) as orders:
        orders.perform(Swipe(card="21"))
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
    assert owner.post("/enrol", name="Pictured", consent="again", source="none", card="5").status == 400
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
    assert (stored(site, "imported").card, stored(site, "imported").spectra) == ("0031", ("visible",))
    assert owner.get("/people.csv").text.splitlines() == site("people", "export", "--csv", "-").stdout.splitlines()


def test_the_log_is_searched_paged_and_exported(door, owner):
    site = door[0]
    with daemon_of(site.folder) as orders:
        for _ in range(101):
            orders.perform(Swipe(card="404"))
    newest = owner.get("/log?q=not+known&outcome=denied").text
    older = newest.partition('href="/log?before=')[2].partition('"')[0].replace("&amp;", "&")
    assert [text.count("card not known") for text in (newest, owner.get(f"/log?before={older}").text)] == [100, 1]
    assert "Nothing to show" in owner.get("/log?until=2001-01-01").text
    assert owner.get("/log?since=soon").status == 400
    for odd in ("until=9999-12-31", "since=0001-01-01", f"before={10**30}", "before=-1", "q=%00", "q=%ff", "q=%25"):
        assert {owner.get(f"{path}?{odd}").status for path in ("/log", "/log.csv", "/people")} <= {200, 400}, odd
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
