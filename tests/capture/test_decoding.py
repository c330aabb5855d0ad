"""Frames that are put into colour only when they are looked at."""

from itertools import islice
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.capture import rig
from appliance.capture.decoding import from_video
from appliance.capture.frame import Deferred, Frame
from appliance.capture.infrared import Infrared
from appliance.capture.mounting import Mounted
from appliance.capture.webcam import Webcam
from appliance.config.cameras import Mounting
from appliance.imaging.motion import samples_of
from support import fake_cameras as fakes

# From black to white, and different at each corner. Its width leaves padding in a decoder's rows.
SLOPES = cv2.resize(np.uint8([[(0, 0, 0), (90, 60, 120)], [(150, 180, 160), (255, 255, 255)]]), (650, 486))


def shows_the_same(frame):
    return cv2.absdiff(frame.samples, samples_of(frame.image)).max() <= 8


def camera_of(*pictures):
    return SimpleNamespace(frames=lambda: (Frame(picture, 0) for picture in pictures))


@pytest.mark.parametrize("turns", [0, 1, -1, 2])
@pytest.mark.parametrize(
    "layout", ["yuv420p", "yuvj420p", "yuvj422p", "yuv444p", "nv12", "yuv420p10le", "gray", "bgra"]
)
def test_a_video_frame_gives_its_own_picture_and_samples_that_agree(layout, turns):
    decoded = av.VideoFrame.from_ndarray(SLOPES, "bgr24").reformat(format=layout)
    frame = Frame(from_video(decoded, turns), 0)
    assert np.array_equal(frame.image, np.rot90(decoded.to_ndarray(format="bgr24"), turns))
    assert shows_the_same(frame)
    assert frame.samples.min() <= rig.BLACK


@given(st.sampled_from([0, 90, 180, 270]), st.sampled_from([None, "16:9"]), st.floats(0, 0.4), st.floats(0, 0.4))
def test_mounting_and_infrared_make_no_picture_until_one_is_asked_for(rotate, aspect, left, bottom):
    made = []
    picture = Deferred(lambda: made.append(1) or SLOPES, lambda: cv2.cvtColor(SLOPES, cv2.COLOR_BGR2GRAY))
    mounting = Mounting(rotate=rotate, aspect=aspect, crop={"left": left, "bottom": bottom})
    (frame,) = Mounted(Infrared(camera_of(picture), "0", strobe=False), mounting).frames()
    assert frame.samples.any()
    assert not made
    assert shows_the_same(frame)
    assert frame.image is frame.image
    assert made == [1]


def test_a_compressing_webcam_decodes_on_demand_and_a_damaged_frame_is_black(monkeypatch):
    jpeg = cv2.imencode(".jpg", cv2.resize(SLOPES, (1280, 720)))[1].reshape(1, -1)
    fakes.plug_usb(monkeypatch, {0: fakes.Usb({"YUYV": [], "MJPG": [jpeg, jpeg[:, 900:]]}, (1280, 720))})
    whole, damaged = islice(Webcam("0", size=(1280, 720)).frames(), 2)
    assert isinstance(whole.picture, Deferred)
    assert np.array_equal(whole.image, cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    assert shows_the_same(whole)
    assert (damaged.image.shape, damaged.image.max(), damaged.samples.max()) == ((720, 1280, 3), 0, 0)
