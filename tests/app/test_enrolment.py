"""`appliance enroll`, and what the store keeps."""

import os
import shutil
import sqlite3
import stat
import unicodedata
from contextlib import closing

import pytest
from PIL import Image

from support.sites import Site, one_error, staged

CONSENT = ("--consent", "for a test")
SEALED_TABLES = ("records", "templates", "shots", "shot_vectors")


@pytest.mark.parametrize("name", ["Zoë Ångström", "李雷", "محمد", "[red]O'Neil[/]; DROP TABLE people --", "../🙂"])
def test_any_name_works_however_it_is_typed_again(name, site, orl):
    site.enroll(name, *orl["s5"][:2])
    retyped = f" {unicodedata.normalize('NFD', name).upper()} "
    assert site.json("verify", orl["s5"][3], "--claim", retyped)[0]["person"] == name
    assert name in site("people", "list").stdout


def test_bad_input_is_named_and_changes_nothing(site, orl, tmp_path):
    good = orl["s5"][0]
    site.enroll("first", orl["s6"][0], "--card", "007")
    Image.new("RGB", (640, 480), "grey").save(tmp_path / "wall.jpg")
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "nothing").mkdir()
    before = site.json("log")
    for words, cause in [
        (["new", good, tmp_path / "wall.jpg", *CONSENT], "wall.jpg: no face"),
        (["new", good, tmp_path / "empty.jpg", *CONSENT], "empty.jpg"),
        (["new", tmp_path / "absent.mp4", *CONSENT], "absent.mp4"),
        (["new", tmp_path / "nothing", *CONSENT], "nothing"),
        (["new", good], "--consent"),
        (["new", good, "--card", "7", *CONSENT], "belongs to 'first'"),
        (["new", good, "--pin", *CONSENT], "6 to 16 digits"),
        (["new", good, orl["s10"][0], *CONSENT], "someone other"),
        (["new", orl["s6"][3], *CONSENT], "already enrolled as 'first'"),
        (["first", good, *CONSENT], "another face"),
        (["new\x1b[2J", good, *CONSENT], "control character"),
        (["new", "--factors", "credential", *CONSENT], "no way in"),
    ]:
        assert cause in one_error(site("enroll", *words, stdin="12345\n"))
    assert site.json("log") == before
    assert site.names() == ["first"]


def test_a_shot_of_someone_else_is_dropped(site, orl):
    result = site("enroll", "five", *orl["s5"][:3], orl["s6"][0], *CONSENT, status=1)
    assert f"{orl['s6'][0]}: shows someone else" in result.stderr
    assert [line["person"] for line in site.json("verify", orl["s5"][5], orl["s6"][0])] == ["five", None]


@pytest.mark.parametrize("scene", ["two-people.gif", "walk-up-and-pause.gif"])
def test_a_group_is_refused(scene, site, data):
    assert "several faces" in one_error(site("enroll", "who", data / "scenes" / scene, *CONSENT))


def test_enrolling_again_adds_shots_and_replace_starts_afresh(site, orl):
    site.enroll("name", *orl["s5"][:2])
    site.enroll("NAME", *orl["s5"][2:4])
    with site.folder.store() as store:
        assert len(store.faces.crops(1)) == 4
    site.enroll("name", *orl["s6"][:2], "--replace")
    assert [line["person"] for line in site.json("verify", orl["s5"][0], orl["s6"][3])] == [None, "name"]
    assert len(site.json("people", "list")[0]["consents"]) == 3


def test_an_import_reports_those_skipped_and_goes_on(site, orl, tmp_path):
    for name, photos in {"Ann": orl["s5"][:2], "Bob": orl["s6"][:2], "Copy of Ann": orl["s5"][2:4], "Eve": []}.items():
        (tmp_path / "all" / name).mkdir(parents=True)
        for photo in photos:
            shutil.copy(photo, tmp_path / "all" / name)
    (tmp_path / "all/Bob/broken.jpg").write_text("oops")
    lines = site.json("enroll", "--import", tmp_path / "all", *CONSENT, status=1)
    skipped = [line["source"].removeprefix(f"{tmp_path}/all/") for line in lines if line["event"] == "skipped"]
    assert skipped == ["Bob/broken.jpg", "Copy of Ann", "Eve"]
    assert site.names() == ["Ann", "Bob"]


def test_the_camera_guides_the_person(site, orl, tmp_path):
    frames = staged(orl["s6"], tmp_path / "camera", repeats=4)
    for index in range(10):
        scene = Image.new("RGB", (280, 320), "grey")
        scene.paste(Image.open(orl["s6"][0]).resize((41, 50)), (120, 130))
        scene.save(frames / f"{index}.png")
    hints = site.enroll("six", "--camera", frames).stderr
    assert hints.index("come closer") < hints.index("look at the camera")
    assert site.names() == ["six"]


def test_files_are_private_and_hold_nothing_readable(orl, tmp_path):
    site, before = Site(tmp_path / "site"), os.umask(0)
    try:
        site("init", "--bundle", "builtin", status=0)
        site.enroll("Philippa", *orl["s5"][:3], "--card", "90817263", "--pin", stdin="55443322\n")
        with site.running("--camera", staged(orl["s5"], tmp_path / "camera", repeats=10)):
            paths = [site.home, *site.home.rglob("*")]
            assert not [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077]
            stored = b"".join(path.read_bytes() for path in site.home.glob("site.db*"))
    finally:
        os.umask(before)
    assert not [secret for secret in (b"Philippa", b"90817263", b"55443322", b"JFIF", b"/9j/") if secret in stored]


@pytest.mark.parametrize("daemon", [False, True])
def test_removal_leaves_no_trace_in_any_file(daemon, builtin_site, orl, tmp_path):
    site = builtin_site
    site.enroll("Philippa", *orl["s5"][:3], "--card", "1")
    site.enroll("Stays", *orl["s6"][:3])
    with closing(sqlite3.connect(site.home / "site.db")) as database:
        traces = [salt for (salt,) in database.execute("SELECT salt FROM people WHERE number = 1")]
        for column in (*(f"sealed FROM {table}" for table in SEALED_TABLES), "crop FROM shots"):
            traces += [blob[20:52] for (blob,) in database.execute(f"SELECT {column} WHERE person = 1")]

    def remove():
        site("people", "remove", "Philippa", "--yes", status=0)
        stored = b"".join(path.read_bytes() for path in site.home.iterdir() if path.is_file())
        assert not [trace for trace in (*traces, b"Philippa") if trace in stored]

    if daemon:
        with site.running("--camera", staged(orl["s6"], tmp_path / "camera", repeats=10)):
            site("present", "--card", "1", status=0)
            remove()
    else:
        remove()
    assert site.names() == ["Stays"]
    assert "Philippa" not in site("log").stdout
    site.enroll("New", *orl["s5"][:3], "--card", "1")
    assert [person["number"] for person in site.json("people", "list")] == [2, 3]


def test_removal_needs_a_known_name_and_a_yes(builtin_site):
    builtin_site.enroll("Ann", "--factors", "credential", "--card", "5")
    assert "--yes" in one_error(builtin_site("people", "remove", "Ann"))
    assert "'Bob'" in one_error(builtin_site("people", "remove", "Bob", "--yes"))
    assert builtin_site.names() == ["Ann"]


def test_declining_biometrics_erases_the_face(site, orl):
    site.enroll("five", *orl["s5"][:2], "--card", "5")
    site("people", "set", "five", "--factors", "credential", status=0)
    assert site.json("verify", orl["s5"][0])[0]["person"] is None
    with site.folder.store() as store:
        assert store.faces.crops(1) == {}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[door]\nrelease_secnds = 5", "door.release_secnds: unknown key; expected one of release_seconds"),
        ("[dor]", "dor: unknown key"),
        ("[recognition]\nrisk = 0.5", "recognition.risk"),
        ("[recognition]\nrisk = nan", "recognition.risk"),
        ("[privacy]\nkeep_crops = 'no'", "privacy.keep_crops"),
        ("[door\n", "line 1"),
    ],
)
def test_a_slip_in_the_config_is_named(text, cause, builtin_site):
    builtin_site.configure(text)
    line = one_error(builtin_site("run"))
    assert "config.toml" in line
    assert cause in line


def test_a_config_saved_on_windows_is_read(builtin_site):
    (builtin_site.home / "config.toml").write_bytes(b"\xef\xbb\xbf[door]\r\nrelease_seconds = 2\r\n")
    assert builtin_site.folder.config().door.release_seconds == 2
