import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from appliance.capture.photos import read_photo
from appliance.domain.errors import ApplianceError
from appliance.imaging.light import grey
from appliance_training.datasets.crops import load_crops
from appliance_training.datasets.manifest import read_manifest
from appliance_training.datasets.model import Condition
from appliance_training.datasets.reading import read_dataset
from appliance_training.datasets.registration import badly_registered

EYES = (0.31, 0.46, 0.69, 0.46)
CLEAN = "person,session,light,glasses,visible,nir\nann,1,left,yes,v/1.png,n/1.png\nbob,2,,no,v/2.png,\n"


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def listed(dataset, root):
    return [
        (
            one.person,
            one.session,
            one.condition,
            {key: path.relative_to(root).as_posix() for key, path in one.paths.items()},
        )
        for one in dataset.samples
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "Our recordings,,,\n\n" + CLEAN.replace("\nbob", "\n,,,,,\nbob"),
        CLEAN.replace(",", " , ").replace("/", "\\"),
        CLEAN.replace("person", "Subject ID").replace("visible", "RGB file").replace("left,yes", "Left,TRUE"),
    ],
)
def test_a_manifest_as_spreadsheets_save_it(tmp_path, text):
    touch(tmp_path, "v/1.png", "v/2.png", "n/1.png")
    (tmp_path / "manifest.csv").write_text(text, newline="")
    assert listed(read_dataset(tmp_path), tmp_path) == [
        ("ann", "1", Condition("left", True), {"visible": "v/1.png", "nir": "n/1.png"}),
        ("bob", "2", Condition(), {"visible": "v/2.png"}),
    ]


def test_spellings_of_one_name_or_session_are_one(tmp_path):
    touch(tmp_path, "1.png", "2.png")
    (tmp_path / "set.csv").write_text("person,session,nir\nAnn Lee,1,1.png\nann\u00a0LEE,1.0,2.png", encoding="utf-8")
    assert {(one.person, one.session) for one in read_manifest(tmp_path / "set.csv")} == {("Ann Lee", "1")}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no header row"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("yes", "maybe").encode(), "line 2: glasses is 'maybe'"),
        (CLEAN.replace("v/2", "v/3").encode(), "line 3: cannot find"),
        (CLEAN.replace("bob", "").encode(), "line 3: names no person"),
        (CLEAN.replace("bob", "b,o,b").encode(), "line 3: 8 cells"),
        (CLEAN.replace("nir", "rgb").encode(), "two columns stand for visible"),
        (CLEAN.encode() + b"bob,3,,,v/2.png", "same pictures as line 3"),
    ],
)
def test_a_bad_manifest_names_the_cause(tmp_path, content, cause):
    touch(tmp_path, "v/1.png", "v/2.png", "n/1.png")
    (tmp_path / "set.csv").write_bytes(content)
    with pytest.raises(ApplianceError, match=cause):
        read_manifest(tmp_path / "set.csv")


@pytest.mark.parametrize(
    ("visible", "thermal", "patterns", "session", "condition"),
    [
        ("ann/visible/1.jpg", "ann/Thermal/1.PNG", [], "", Condition()),
        ("rgb/ann/1.jpg", "thermal/ann/1.png", [], "", Condition()),
        ("ann/day2/left_glasses_vis.png", "ann/day2/left_glasses_lwir.png", [], "day2", Condition("left", True)),
        ("ann/visible/no-glasses.png", "ann/thermal/no-glasses.png", [], "", Condition()),
        (
            "ann_2_l_g_vis.png",
            "ann_2_l_g_LWIR.png",
            ["{person}_{session}_{light}_{glasses}_{spectrum}.png"],
            "2",
            Condition("l", True),
        ),
        (
            "a/ann_7_3.png",
            "b/ann_7_1.png",
            ["visible=*/{person}_{shot}_3.png", "thermal=*/{person}_{shot}_1.png"],
            "",
            Condition(),
        ),
    ],
)
def test_names_give_labels_and_pairs(tmp_path, visible, thermal, patterns, session, condition):
    touch(tmp_path, visible, thermal, "ann/.hidden.png", "ann/notes.txt")
    expected = [("ann", session, condition, {"visible": visible, "thermal": thermal})]
    assert listed(read_dataset(tmp_path, patterns), tmp_path) == expected


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [
        ([], {}, "no pictures"),
        (["a/ir/1.png"], {}, "spectrum is unclear"),
        (["a/1.png"], {}, "has no nir pictures: collect"),
        (["a/vis/1.png", "a/nir/2.png"], {}, "no pictures that pair up"),
        (["a/vis/1.png", "a/vis/1.jpg", "a/nir/1.png"], {}, "cannot be told from"),
        (["a/1.png"], {"patterns": ["{shot}.png"]}, "no {person} field"),
        (["a/1.png"], {"patterns": ["{person}.jpg"]}, "fits none of the pictures, such as a/1.png"),
        (["a/1.png"], {"eyes": [30, 40, 60, 40]}, "--eyes: expected x, y, x, y"),
    ],
)
def test_a_bad_folder_names_the_cause(tmp_path, files, options, cause):
    touch(tmp_path, *files)
    with pytest.raises(ApplianceError, match=cause):
        read_dataset(tmp_path, **options).having("visible", "nir")


@pytest.mark.parametrize(
    ("text", "cause"), [("eye = 1", "eye: unknown key"), ("eyes = [0.3]", "eyes: "), ("eyes = [", "not readable")]
)
def test_a_bad_description_names_the_key(tmp_path, text, cause):
    (tmp_path / "dataset.toml").write_text(text)
    with pytest.raises(ApplianceError, match=f"dataset.toml: {cause}"):
        read_dataset(tmp_path)


@pytest.mark.parametrize(("eyes", "turns"), [(EYES, 0), (None, 0), (None, 1)], ids=["fixed", "found", "on its side"])
def test_a_deep_thermal_picture_of_another_size_follows_the_visible_eyes(orl, tmp_path, eyes, turns):
    photo = np.rot90(np.pad(grey(read_photo(orl["s5"][0])), 0 if eyes else 30, mode="edge"), turns)
    (tmp_path / "s5").mkdir()
    cv2.imwrite(str(tmp_path / "s5/1_visible.png"), cv2.resize(photo, None, fx=2, fy=2))
    cv2.imwrite(str(tmp_path / "s5/1_thermal.png"), photo.astype(np.uint16) * 4 + 29_000)
    ((visible, thermal),) = load_crops(read_dataset(tmp_path, eyes=eyes), ("visible", "thermal")).pixels
    assert np.corrcoef(visible.ravel(), thermal.ravel())[0, 1] > 0.98


def test_failures_to_acquire_and_unpaired_pictures_are_counted(orl, tmp_path):
    (tmp_path / "s5").mkdir()
    for name in ("1_visible", "1_nir", "2_visible", "3_visible"):
        shutil.copy(orl["s5"][0], tmp_path / f"s5/{name}.pgm")
    cv2.imwrite(str(tmp_path / "s5/2_nir.png"), np.indices((112, 92), np.uint8)[0])
    crops = load_crops(read_dataset(tmp_path), ("visible", "nir"))
    assert (len(crops.samples), crops.incomplete) == (1, 1)
    assert [one.paths["nir"].name for one in crops.left_out.faceless] == ["2_nir.png"]


def test_only_the_shifted_pair_is_badly_registered(orl_pairs):
    pixels = orl_pairs.pixels.copy()
    pixels[7, 1] = np.roll(pixels[7, 1], (-3, 5), axis=(0, 1))
    (found,) = badly_registered(replace(orl_pairs, pixels=pixels))
    assert (found.sample, found.right, found.down) == (orl_pairs.samples[7], 5, -3)
