"""Network cameras, against a real server."""

import shutil
import signal
import traceback
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.capture.recording import Recording
from appliance.capture.rtsp import DRIFT, Stream, StreamClock, _whole
from appliance.config.tls import Trust
from appliance.domain.errors import ApplianceError
from support.certificates import home_made
from support.sites import missing, one_error
from support.streaming import NetworkCamera


@pytest.fixture
def mediamtx():
    return shutil.which("mediamtx") or missing("needs mediamtx on the PATH")


def test_the_daemon_grants_from_a_stream_and_recovers_when_it_returns(mediamtx, household, data, tmp_path):
    pictures = [frame.image for frame in islice(Recording(data / "clips/a/3.mkv").frames(), 0, 60, 2)]
    with NetworkCamera(mediamtx, tmp_path, pictures) as camera:
        household.configure(f'[camera]\nsource = "{camera.address}"')
        with household.running() as daemon:
            assert daemon.wait_for("decision", granted=True, person="a")["source"] == f"rtsp://{camera.host}"
            camera.stop()
            daemon.wait_for("vision", state="fault")
            camera.start()
            daemon.wait_for("vision", state="ready")
            household("present", "--card", "1001", status=0)  # A face that has not left gets no second turn by itself.
            daemon.wait_for("decision", granted=True, person="a")
    assert "s3cret" not in str(daemon.events) + household("log").stdout


def test_red_stays_red_and_faults_are_told_without_the_password(mediamtx, tmp_path):
    with NetworkCamera(mediamtx, tmp_path, [np.full((240, 320, 3), (20, 20, 220), np.uint8)]) as camera:
        with pytest.raises(ApplianceError, match="Unauthorized") as refused:
            next(Stream(camera.address.replace("door@", "wrong@")).frames())
        frames = Stream(camera.address).frames()
        assert next(frames).image[9, 9].tolist() == pytest.approx((20, 20, 220), abs=4)
        camera.server.send_signal(signal.SIGSTOP)
        with pytest.raises(ApplianceError, match=camera.host) as stalled:
            list(frames)
    for error in (refused.value, stalled.value):
        assert "s3cret" not in "".join(traceback.format_exception(error))


def test_rtsps_needs_the_cameras_authority_or_its_fingerprint(mediamtx, tmp_path):
    identity = home_made(tmp_path)
    with NetworkCamera(mediamtx, tmp_path, [np.full((240, 320, 3), 99, np.uint8)], identity=identity) as camera:
        with pytest.raises(ApplianceError, match=identity.fingerprint):
            next(Stream(camera.secure_address).frames())
        for trust in (Trust(ca_file="ca.crt"), Trust(fingerprint=identity.fingerprint)):
            assert next(Stream(camera.secure_address, trust=trust, home=tmp_path).frames()).image.shape == (240, 320, 3)


def test_an_address_of_another_kind_is_refused_without_its_password(builtin_site):
    assert "s3cret" not in one_error(builtin_site("run", "--camera", "ftp://admin:s3cret@127.0.0.1/video"))


@given(st.lists(st.floats(0, 10), min_size=1, max_size=30), st.floats(-1e5, 1e5))
def test_a_frame_that_was_held_up_is_known_to_be_old(delays, epoch):
    clock, arrived = StreamClock(), 0.0
    for index, delay in enumerate([0, *delays]):
        arrived = max(arrived, index / 10 + delay)
        taken = clock.taken(epoch + index / 10, 500 + arrived)
        assert taken is None or -1e-6 < taken - 500 - index / 10 < DRIFT * arrived + 1e-6


def test_after_a_gap_the_next_key_frame_is_awaited():
    frames = [SimpleNamespace(time=time, key_frame=time in (0, 5)) for time in (None, 0, 0.1, 4.8, 4.9, 5, 5.1)]
    assert [stamp for stamp, _ in _whole(frames)] == [0, 0.1, 5, 5.1]


@given(st.floats(0.2, 10), st.integers(5, 60))
def test_a_backlog_at_the_start_is_not_taken_for_the_present(backlog, rate):
    clock, stamps = StreamClock(), np.arange(0, backlog + 3, 1 / rate)
    arrivals = np.maximum(stamps, backlog + stamps / 20)
    ages = [arrived - stamp for stamp, arrived in zip(stamps, arrivals, strict=True) if clock.taken(stamp, arrived)]
    assert ages
    assert max(ages) < 0.05
