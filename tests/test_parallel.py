import os
import threading

import pytest

from appliance import memory, parallel
from appliance.app.enrolment.session import EnrolmentSession
from appliance.domain.errors import ApplianceError
from appliance.parallel import in_parallel, worker_count

MB = 2**20


@pytest.fixture
def board(monkeypatch, tmp_path):
    def fit(cores, free_mb):
        (tmp_path / "meminfo").write_text(f"MemTotal: 8000000 kB\nMemFree: 1 kB\nMemAvailable:   {free_mb * 1024} kB\n")
        monkeypatch.setattr(memory, "MEMINFO", tmp_path / "meminfo")
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(cores)))

    return fit


@pytest.mark.parametrize(
    ("cores", "free_mb", "each_mb", "workers"),
    [(4, 3000, 160, 4), (4, 200, 160, 1), (4, 200, 24, 4), (4, 120, 24, 2), (4, 10, 24, 1), (64, 9000, 24, 8)],
)
def test_the_workers_fit_the_cores_and_the_memory(board, cores, free_mb, each_mb, workers):
    board(cores, free_mb)
    assert worker_count(each_mb * MB) == workers


def test_work_overlaps_and_outcomes_keep_their_order_and_their_errors(board):
    board(3, 3000)
    together = threading.Barrier(3, timeout=30)

    def work(number):
        together.wait()
        if number == 7:
            raise ApplianceError("seven")
        return number * 2

    outcomes = [(item, str(each.exception() or each.result())) for item, each in in_parallel(work, range(60), MB)]
    assert outcomes == [(number, "seven" if number == 7 else str(number * 2)) for number in range(60)]


def test_the_last_items_are_done_though_all_were_taken_at_once(board):
    board(1, 3000)
    assert [each.result() for _, each in list(in_parallel(lambda n: threading.Event().wait(0.01), "abc", MB))] == [
        0
    ] * 3


def test_it_reads_only_a_little_ahead_and_stops_when_it_is_left(board):
    board(2, 3000)
    items, threads = iter(range(1000)), threading.active_count()
    outcomes = in_parallel(abs, items, MB)
    next(outcomes)
    outcomes.close()
    assert next(items) == 2 * parallel.AHEAD + 1
    assert threading.active_count() <= threads


def test_workers_give_way_and_their_caller_does_not():
    before = os.nice(0)
    ((_, niceness),) = in_parallel(os.nice, [0], MB)
    assert (niceness.result(), os.nice(0)) == (min(19, before + parallel.NICENESS), before)


@pytest.mark.parametrize("bundle", ["builtin", "standard"])
def test_faces_read_side_by_side_equal_those_read_in_turn(board, request, orl, bundle):
    board(4, 3000)
    networks = request.getfixturevalue(bundle)

    def read(photo):
        session = EnrolmentSession(networks)
        session.add_path(photo)
        return session.finish()

    photos = [each[0] for each in orl.values()]
    assert [each.result() for _, each in in_parallel(read, photos * 2, MB)] == list(map(read, photos)) * 2
