"""The unit, the messages to systemd, and the installer."""

import os
import shutil
import socket
import subprocess
import sysconfig
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from appliance.config.door import DoorSections
from appliance.daemon.door_loop import DoorLoop
from appliance.hardware.simulated import SimulatedLock
from support.sites import PATIENCE, missing

SYSTEMD = Path(__file__).parents[2] / "systemd"


def program(name):
    return shutil.which(name) or missing(f"needs {name}")


def as_root():
    if os.geteuid():
        missing("needs root, to give files to another user")


def run(*words, status=0, **environment):
    result = subprocess.run(words, capture_output=True, text=True, env=os.environ | environment, check=False)
    assert result.returncode == status, result
    return result


def test_the_unit_is_valid_and_hardened(tmp_path):
    text = (SYSTEMD / "appliance.service").read_text()
    unit = tmp_path / "appliance.service"
    unit.write_text(text.replace("/opt/appliance/current/bin", sysconfig.get_path("scripts")))
    assert not run(program("systemd-analyze"), "verify", "--recursive-errors=no", unit).stderr
    run("systemd-analyze", "security", "--offline=true", "--threshold=25", SYSTEMD / "appliance.service")
    assert "\nExecStopPost=/opt/appliance/current/bin/appliance relock\n" in text


@pytest.mark.parametrize("abstract", [False, True])
def test_systemd_hears_of_readiness_and_then_from_the_door_loop(abstract, rig, tmp_path_factory):
    name = f"@{uuid.uuid4()}" if abstract else str(tmp_path_factory.mktemp("run") / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(name.replace("@", "\0"))
        systemd.settimeout(PATIENCE)
        with rig.running(NOTIFY_SOCKET=name, WATCHDOG_USEC=200_000) as daemon:
            assert [systemd.recv(99) for _ in range(4)] == [b"READY=1"] + [b"WATCHDOG=1"] * 3
            daemon.process.terminate()
            assert set(iter(lambda: systemd.recv(99), b"STOPPING=1")) <= {b"WATCHDOG=1"}


def test_a_door_loop_that_hangs_feeds_no_watchdog(monkeypatch):
    name, lock, heard = f"@{uuid.uuid4()}", SimulatedLock(), []
    monkeypatch.setenv("NOTIFY_SOCKET", name)
    monkeypatch.setenv("WATCHDOG_USEC", "4000")
    loop = DoorLoop(DoorSections(), lock, print)

    def hang():
        with suppress(TimeoutError):
            while True:
                heard.append(systemd.recv(99))
        loop.stop()

    lock.release = hang
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(name.replace("@", "\0"))
        systemd.settimeout(0.2)
        loop.unlock()
        loop.run()
    assert heard == [b"READY=1", b"WATCHDOG=1"]


def test_root_leaves_no_file_that_the_service_cannot_read(rig, orl, standard, tmp_path):
    as_root()
    home, photo = rig.site.home, Path(shutil.copy(orl["s6"][0], tmp_path))
    photo.chmod(0o600)
    for path in (home, *home.iterdir()):
        os.chown(path, 990, 991)
    rig.site.enroll("six", photo)
    rig("models", "install", standard.bundle.path, status=0)
    with rig.site.folder.store() as store:  # A command that only reads, caught half way.
        assert len(list(store.people)) == 2
        owners = {path.name: (path.stat().st_uid, path.stat().st_gid) for path in home.iterdir()}
    assert {"site.db-wal", "site.db-shm"} <= owners.keys()
    assert set(owners.values()) == {(990, 991)}


def test_the_installer_takes_proxy_and_model_variables_through_sudo(tmp_path):
    for name, script in {"id": "echo 1000", "sudo": 'printf "%s\\n" "$@"'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    words = [str(SYSTEMD.resolve() / "install.sh"), "--root", str(tmp_path / "a root")]
    kept, *command = run(*words, PATH=f"{tmp_path}:{os.environ['PATH']}").stdout.splitlines()
    assert {"https_proxy", "HF_ENDPOINT", "APPLIANCE_MODELS"} <= set(kept.removeprefix("--preserve-env=").split(","))
    assert command == words


def test_the_installer_installs_upgrades_and_uninstalls(tmp_path):
    as_root()
    program("systemd-sysusers")
    root, boot = tmp_path / "root", tmp_path / "root/boot/firmware/config.txt"
    boot.parent.mkdir(parents=True)
    boot.write_text("[cm4]\notg_mode=1")
    home, command = root / "var/lib/appliance", root / "usr/local/bin/appliance"
    # The libraries are borrowed from this environment, so that only the project itself is built.
    borrowed = {"PYTHONPATH": sysconfig.get_path("platlib"), "PIP_NO_DEPS": "1"}

    def install(*words, status=0):
        return run(SYSTEMD / "install.sh", "--root", root, *words, status=status, **borrowed)

    def appliance(*words):
        return run(command, *words, APPLIANCE_HOME=str(home), **borrowed).stdout

    assert "no such folder" in install("--models", tmp_path / "absent", status=2).stderr
    install("--bundle", "builtin", "--models", tmp_path)
    first = command.resolve()
    appliance("enroll", "Ann", "--factors", "credential", "--card", "1", "--consent", "for a test")
    (home / "config.toml").write_text(settings := 'camera.thermal.model = "mlx90640"')
    assert "fleet init" in install("--head").stdout
    assert not first.exists()
    assert "Ann" in appliance("people", "list")
    assert (home / "config.toml").read_text() == settings
    added = (f"\n[all]\ndtparam={each}\n" for each in ("strict_gpiod", "i2c_arm=on", "i2c_arm_baudrate=400000"))
    assert boot.read_text() == "[cm4]\notg_mode=1" + "".join(added)
    (user,) = (line.split(":") for line in (root / "etc/passwd").read_text().splitlines())
    assert {path.stat().st_uid for path in (home, *home.iterdir())} == {int(user[2])}
    assert (root / "etc/systemd/system/multi-user.target.wants/appliance.service").is_symlink()
    for _ in range(2):
        install("--uninstall")
    assert not [*root.glob("opt/*"), *root.glob("usr/local/bin/*"), *root.rglob("appliance.service")]
    assert (home / "site.key").exists()
