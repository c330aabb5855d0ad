"""`kill -9` at random moments of each change: the site opens, and the change is whole or absent."""

import os
import random
import select
import shutil
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from appliance.app.state import SiteState
from appliance.app.writer import SiteWriter
from appliance.recognition.bundle import write_bundle
from support.sites import COMMAND, PATIENCE, Site

PASSPHRASE = "four plain little words\n"
CASES = [(change, victim) for change in ("enrol", "remove", "install", "import") for victim in ("command", "daemon")]
CASES += [("restore", "command"), ("restore over a lost key", "command")]


def state(site):
    """All that a change may alter, read as the daemon would at its next start."""
    with closing(SiteState(site.folder)) as opened:
        SiteWriter(opened)  # It adds the log entries that a large import had left waiting.
        store = opened.store
        assert store.database.value("PRAGMA integrity_check") == "ok"
        for name in opened.bundle.design.graph_names:
            opened.bundle.graph(name)
        people = {
            (each.name, each.valid_cards, len(store.faces.crops(each.number)), bool(opened.template(each.number)))
            for each in store.people
        }
        acts = store.database.run("SELECT event FROM log WHERE event IN ('enrolled', 'removed', 'bundle', 'restored')")
        return frozenset(people), len(opened.gallery), opened.bundle.design.name, tuple(acts)


@pytest.fixture(scope="module")
def stage(builtin, orl, tmp_path_factory):
    """A site of two people, its backup, a sheet, and another bundle."""
    folder = tmp_path_factory.mktemp("kills")
    site = Site.create(folder / "site", builtin.bundle)
    site.enroll("Ann", *orl["s5"][:3], "--card", "1")
    site.enroll("Bob", *orl["s10"][:3], "--card", "2")
    site("backup", folder / "backup", stdin=PASSPHRASE, status=0)
    rows = "".join(f"P{card},{card},credential\n" for card in range(3, 303))
    (folder / "staff.csv").write_text(f"name,card,factors\n{rows}Ann,none,")
    design = builtin.bundle.design
    graphs = {name: builtin.bundle.graph(name) for name in design.graph_names}
    write_bundle(folder / "other.bundle", design.model_copy(update={"name": "other"}), graphs)
    return folder


def interrupted(site, words, victim, hall, delay):
    """Runs the command, and kills `delay` seconds after it turns to the site. Gives its status and that span."""
    pipe = site.home.parent / "turn"
    os.mkfifo(pipe)
    with ExitStack() as stack:
        daemon = stack.enter_context(site.running("--camera", hall)) if victim == "daemon" else None
        turned = stack.enter_context(pipe.open("r+b", buffering=0))
        environment = site.environment(PYTHONPATH=Path(__file__).parent / "watched", TURN_PIPE=pipe)
        command = subprocess.Popen(
            [*COMMAND, *map(str, words)], env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        stack.enter_context(command)
        command.stdin.write(PASSPHRASE)
        command.stdin.close()
        assert select.select([turned], [], [], PATIENCE)[0]
        began = time.monotonic()
        if delay is not None:
            time.sleep(delay)
            (daemon.process if daemon else command).kill()
        confirmed = bool(command.stdout.readline())
        return confirmed, time.monotonic() - began


@pytest.mark.parametrize(("change", "victim"), CASES)
def test_a_change_is_whole_or_absent(change, victim, stage, orl, hall, thorough, tmp_path):
    words = {
        "enrol": ["enroll", "Cy", *orl["s22"][:3], "--card", "3", "--consent", "yes"],
        "remove": ["people", "remove", "Ann", "--yes"],
        "import": ["people", "import", stage / "staff.csv", "--consent", "yes"],
        "install": ["models", "install", stage / "other.bundle"],
    }.get(change, ["restore", stage / "backup"])

    def trial(name, delay):
        site = Site(Path(shutil.copytree(stage / "site", tmp_path / name / "site")))
        if change == "restore over a lost key":
            (site.home / "site.key").write_bytes(bytes(32))
        return site, *interrupted(site, words, victim, hall, delay)

    site, confirmed, span = trial("whole", None)
    before, after = state(Site(stage / "site")), state(site)
    assert confirmed
    assert before != after
    draw, outcomes = random.Random(0), Counter()
    kills = 25 if thorough else 2
    for index in range(kills):
        site, confirmed, _ = trial(str(index), 1.1 * span * (index + draw.random()) / kills)
        if change == "restore over a lost key" and site("people", "list").returncode:
            assert not confirmed
            outcomes["absent"] += 1
            site("restore", stage / "backup", stdin=PASSPHRASE, status=0)
            assert state(site) == after
        else:
            now = state(site)
            assert now == after or (now == before and not confirmed)
            outcomes["whole" if now == after else "absent"] += 1
        site("log", "--check", status=0)
        shutil.rmtree(site.home)
    print(f"\n{change}, killing the {victim}: {dict(outcomes)}")


@pytest.mark.parametrize("daemon", [False, True])
def test_commands_at_once_all_land(daemon, builtin_site, hall):
    with ExitStack() as stack:
        if daemon:
            stack.enter_context(builtin_site.running("--camera", hall))
        words = [
            ["enroll", f"P{index}", "--factors", "credential", "--card", str(index // 2 + 1)] for index in range(8)
        ]
        commands = [
            subprocess.Popen(
                [*COMMAND, *each, "--consent", "yes"], env=builtin_site.environment(), stderr=subprocess.DEVNULL
            )
            for each in words
        ]
        # Each card is asked for twice, and given once.
        assert sorted(command.wait(PATIENCE) for command in commands) == [0] * 4 + [2] * 4
    assert sorted(person["card"] for person in builtin_site.json("people", "list")) == ["1", "2", "3", "4"]
    builtin_site("log", "--check", status=0)
