"""Input past a limit is refused within 2 GB, and nothing malformed takes the daemon down."""

import io
import json
import resource
import struct
import subprocess
import time
import zipfile
from contextlib import suppress
from multiprocessing.connection import Client
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from appliance.app.catalogue import REQUESTS
from appliance.app.control import MAX_MESSAGE_BYTES, Envelope, socket_address
from appliance.app.request import Command
from appliance.daemon.server import answer
from appliance.domain.errors import ApplianceError
from appliance.recognition.bundle import MANIFEST, Bundle, builtin_path
from support.sites import COMMAND, PATIENCE, TESTER, one_error, staged

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=6,
)


def vast_photo(path):
    Image.new("1", (15_000, 15_000)).save(path, "PNG")


def zip_bomb(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(MANIFEST, "w") as file,
    ):
        for _ in range(520):
            file.write(bytes(2**20))


def nested_manifest(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(MANIFEST, "[" * 500_000)


def sparse(path):
    with path.open("wb") as file:
        file.truncate(5 * 2**30)


def vast_video(path):
    content = io.BytesIO()
    Image.new("P", (8, 8)).save(content, "GIF")
    path.write_bytes(content.getvalue()[:6] + struct.pack("<HH", 15_000, 15_000) + content.getvalue()[10:])


TOO_MUCH = {
    "225 megapixels": ("a.png", vast_photo, ["verify"]),
    "5 GB as a photo": ("a.jpg", sparse, ["verify"]),
    "225 megapixels of video": ("a.gif", vast_video, ["verify"]),
    "a zip bomb": ("a.bundle", zip_bomb, ["models", "install"]),
    "a nested manifest": ("a.bundle", nested_manifest, ["models", "install"]),
    "5 GB as a bundle": ("a.bundle", sparse, ["models", "install"]),
    "5 GB as a backup": ("a.backup", sparse, ["restore"]),
    "5 GB as a CSV": ("a.csv", sparse, ["people", "import", "--consent", "yes"]),
    "a million rows": (
        "a.csv",
        lambda path: path.write_text("name,card\n" + "".join(f"P{row},{row}\n" for row in range(10**6))),
        ["people", "import", "--consent", "yes"],
    ),
}


def capped(site, *words):
    return subprocess.run(
        [*COMMAND, *map(str, words)],
        env=site.environment(),
        input="four plain words\n",
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9)),
    )


@pytest.mark.parametrize("case", TOO_MUCH)
def test_too_much_is_refused_by_name(case, builtin_site, tmp_path):
    name, make, words = TOO_MUCH[case]
    make(tmp_path / name)
    began = time.monotonic()
    line = one_error(capped(builtin_site, *words, tmp_path / name))
    print(f"\n{case}: {time.monotonic() - began:.1f} s, {line.rpartition('/')[2]}")
    (tmp_path / name).unlink()
    assert name in line


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_a_photo_at_the_limit_fits(name, site, tmp_path):
    Image.new("RGB" if name == "a.jpg" else "L", (16_320, 12_240)).save(tmp_path / name, compress_level=1)
    assert "no face" in capped(site, "verify", tmp_path / name).stdout


def test_a_message_past_the_limit_costs_only_its_connection(builtin_site, hall):
    with builtin_site.running("--camera", hall), socket_address(builtin_site.folder) as address:
        with Client(address) as link, pytest.raises((OSError, EOFError)):
            link.send_bytes(bytes(MAX_MESSAGE_BYTES + 1))
            link.recv_bytes()
        builtin_site("status", status=0)


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_any_message_gets_an_answer_that_is_no_crash(builtin_site, data):
    kind = data.draw(st.sampled_from([each for each in REQUESTS if issubclass(each, Command)]))
    fields = st.fixed_dictionaries({}, optional=dict.fromkeys(kind.model_fields, JSON | st.text(max_size=9)))
    body = data.draw(fields.map(lambda each: json.dumps(each).encode()) | st.binary(max_size=20))
    envelope = Envelope(action=kind.action, actor=TESTER).model_dump_json().encode()
    with builtin_site.client() as client:
        reply = answer(client, envelope + b"\n" + body)
    assert reply.startswith((b"done\n", b"failed\n"))
    assert b"failed on this request" not in reply


def spoilt(value, data):
    """The same JSON, with one part of it replaced."""
    if not value or not isinstance(value, dict | list) or data.draw(st.integers(0, 9)) == 0:
        return data.draw(JSON)
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    value[key] = spoilt(value[key], data)
    return value


@settings(max_examples=300)
@given(st.data())
def test_any_manifest_opens_or_is_refused(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "fuzzed.bundle"
    with zipfile.ZipFile(builtin_path()) as original, zipfile.ZipFile(path, "w") as archive:
        archive.writestr(MANIFEST, json.dumps(spoilt(json.loads(original.read(MANIFEST)), data)))
    with suppress(ApplianceError):
        manifest = Bundle.open(path).manifest
        assert manifest.design.graph_names <= manifest.graphs.keys()
        assert manifest.design.matchers_of([expert.name for expert in manifest.design.experts])


def test_a_default_run_opens_no_network_connection(site, orl, tmp_path):
    notes = tmp_path / "notes"
    watched = {"PYTHONPATH": Path(__file__).parent / "watched", "NETWORK_NOTES": notes, "HOME": tmp_path / "home"}
    watched |= {"ORT_DISABLE_TELEMETRY": 0, "XDG_CACHE_HOME": tmp_path / "home"}
    site("enroll", "five", *orl["s5"][:3], "--card", "5", "--consent", "yes", status=0, **watched)
    with site.running("--camera", staged(orl["s5"], tmp_path / "camera", repeats=20), **watched) as door:
        site("present", "--card", "5", status=0, **watched)
        door.wait_for("lock", state="released")
        for pid in (door.process.pid, *door.children()):
            held = {str(link.readlink()) for link in Path(f"/proc/{pid}/fd").iterdir()}
            local = {f"socket:[{row.split()[6]}]" for row in Path("/proc/net/unix").read_text().splitlines()}
            assert {each for each in held if each.startswith("socket:")} <= local
    assert not notes.exists()
    assert not (tmp_path / "home").exists()
