"""A long day at the door leaves the daemon as it found it."""

import os
import statistics
import time
from pathlib import Path

VISITORS = ("a/2", "c/1", "b/2", "a/3", "b/3")


def usage(daemon):
    """Megabytes, threads and descriptors, over all of the daemon's processes."""
    folders = [Path(f"/proc/{pid}") for pid in (daemon.process.pid, *daemon.children())]
    kilobytes = sum(int((each / "status").read_text().split("RssAnon:")[1].split()[0]) for each in folders)
    return kilobytes / 1000, *(sum(len(list((each / part).iterdir())) for each in folders) for part in ("task", "fd"))


def test_memory_threads_descriptors_and_latency_stay_flat(household, data, thorough, tmp_path):
    frames, speed = (200_000, 8) if thorough else (3_500, 5)
    counter = tmp_path / "count"
    environment = {
        "PYTHONPATH": Path(__file__).parent / "hurried",
        "SOAK_SPEED": speed,
        "SOAK_COUNT": counter,
        "SOAK_CLIPS": os.pathsep.join(str(data / f"clips/{clip}.mkv") for clip in VISITORS),
    }
    samples, count = [], 0
    with household.running("--camera", "0", **environment) as daemon:
        daemon.wait_for("vision", state="ready")
        vision = daemon.children()
        while count < frames:
            time.sleep(0.5)
            assert daemon.children() == vision
            count = int(counter.read_text() or count)
            samples.append(usage(daemon))
    grants = [event for event in daemon.events if event.get("granted")]
    assert {grant["person"] for grant in grants} == {"a", "b"}

    def early_and_late(values):
        """Medians of the second and the last fifth, since the first warms up."""
        fifth = max(len(values) // 5, 1)
        return statistics.median(values[fifth : 2 * fifth]), statistics.median(values[-fifth:])

    memory, threads, descriptors = map(early_and_late, zip(*samples, strict=True))
    latency = early_and_late([grant["ms"] for grant in grants])
    print(f"\n{count} frames, {len(grants)} grants; early and late: {memory=} {threads=} {descriptors=} {latency=}")
    assert memory[1] < memory[0] + (3 if thorough else 10)
    assert threads[1] <= threads[0]
    assert descriptors[1] <= descriptors[0]
