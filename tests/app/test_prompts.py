"""Questions at a terminal."""

import os
import pty
import select
import signal
import subprocess
from contextlib import contextmanager

from support.sites import COMMAND, PATIENCE

ENROL = ("enroll", "Ann", "--factors", "credential", "--pin", "--consent", "for a test")


@contextmanager
def at_a_terminal(site, *words):
    """Gives the process, and a function that waits for a text and then types an answer."""
    ours, theirs = pty.openpty()

    def answer(awaited, typed=""):
        shown = ""
        while awaited not in shown:
            assert select.select([ours], [], [], PATIENCE)[0], shown
            shown += os.read(ours, 1).decode()
        os.write(ours, typed.encode())

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job would pass on "ignore".
    with subprocess.Popen([*COMMAND, *words], env=site.environment(), start_new_session=True, **streams) as process:
        signal.signal(signal.SIGINT, usual)
        try:
            yield process, answer
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_ctrl_c_at_a_prompt_exits_130(office):
    with at_a_terminal(office, *ENROL) as (process, answer):
        answer("digits: ")
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 130
    assert not office.people()


def test_a_short_pin_is_asked_for_again(office):
    with at_a_terminal(office, *ENROL) as (process, answer):
        answer("digits: ", "123\n")
        answer("digits: ", "246810\n")
        answer("confirmation: ", "246810\n")
        assert process.wait(PATIENCE) == 0
    assert office.people()["Ann"].pin


def test_a_short_passphrase_is_asked_for_again(office, tmp_path):
    with at_a_terminal(office, "backup", tmp_path / "door.backup") as (process, answer):
        answer("more: ", "short\n")
        answer("more: ", "four plain little words\n")
        answer("confirmation: ", "four plain little words\n")
        assert process.wait(PATIENCE) == 0
    assert (tmp_path / "door.backup").exists()
