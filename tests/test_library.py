"""The Python interface, as docs/python.md gives it."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

import appliance
from support.sites import staged


@pytest.fixture(scope="module")
def faces(standard):
    return appliance.open_bundle(standard.bundle.path)


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, appliance; print({'numpy', 'pydantic', 'cv2', 'onnxruntime'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
    assert all(getattr(appliance, name).__doc__ for name in appliance.__all__)


def test_files_arrays_and_descriptions_compare_alike(faces, orl):
    first, second = orl["s5"][:2]
    own, other = faces.compare(str(first), second), faces.compare(first, orl["s6"][0])
    assert (own.same, other.same, list(own.scores)) == (True, False, ["sface"])
    assert faces.compare(faces.describe(first), cv2.imread(str(second), cv2.IMREAD_GRAYSCALE)) == own
    assert faces.compare(first, second, risk=1e-6).threshold > own.threshold


def test_each_face_of_a_group_is_found_and_described(faces, orl):
    group = np.hstack([np.pad(cv2.imread(str(orl[name][0]), cv2.IMREAD_GRAYSCALE), 30) for name in ("s5", "s6")])
    left, right = sorted(faces.find(group), key=lambda face: face.box[0])
    assert [faces.compare(faces.describe(group, face), orl["s6"][1]).same for face in (left, right)] == [False, True]
    with pytest.raises(appliance.ApplianceError, match="several faces"):
        faces.describe(group)


def test_places_in_a_large_photo_are_in_its_own_pixels(faces, orl, tmp_path):
    large = cv2.resize(np.pad(cv2.imread(str(orl["s5"][0]), cv2.IMREAD_GRAYSCALE), 60), None, fx=13, fy=13)
    cv2.imwrite(str(tmp_path / "large.bmp"), large)
    (in_file,), (in_array,) = faces.find(tmp_path / "large.bmp"), faces.find(large)
    assert in_file.box == pytest.approx(in_array.box)
    assert faces.compare(faces.describe(large, in_file), orl["s5"][1]).same


def test_bad_input_is_named(faces, orl, tmp_path):
    photo, blank = orl["s5"][0], np.zeros((90, 90, 3), np.uint8)
    assert faces.find(blank) == []
    for call, cause in [
        (lambda: faces.describe(blank), "no face"),
        (lambda: faces.describe(blank / 255), "expected uint8"),
        (lambda: faces.find(photo.read_bytes()), "expected a file's path, not bytes"),
        (lambda: faces.find(tmp_path / "absent.jpg"), "absent.jpg"),
        (lambda: faces.compare(photo, photo, risk=0), "between 0 and 1"),
        (lambda: faces.compare(photo, photo, risk=1e-12), "so low a risk"),
        (lambda: faces.compare(photo, appliance.open_bundle("builtin").describe(photo)), "another bundle"),
        (lambda: appliance.open_bundle(photo), "not a bundle"),
        (lambda: appliance.open_site(tmp_path), "no site here"),
    ]:
        with pytest.raises(appliance.ApplianceError, match=cause):
            call()


def test_a_site_verifies_as_the_command_does_and_sees_a_removal(builtin_site, orl, tmp_path):
    builtin_site.enroll("five", *orl["s5"][:5])
    door, take = appliance.open_site(builtin_site.home), staged(orl["s5"][5:], tmp_path / "take")
    verdict, (line,) = door.verify(take, claim="five"), builtin_site.json("verify", take, "--claim", "five")
    assert (verdict.granted, verdict.person, verdict.reason) == (True, "five", line["reason"])
    assert verdict.scores == pytest.approx(line["scores"], abs=1e-4)
    assert door.verify(take, claim=1) == verdict
    builtin_site.remove("five")
    with pytest.raises(appliance.ApplianceError, match="five"):
        door.verify(take, claim="five")
