"""Photos and videos as people really save them give the same face."""

import av
import cv2
import numpy as np
import pytest
from PIL import Image
from pillow_heif import register_heif_opener

from appliance.capture.photos import photos_in, read_photo, read_samples
from appliance.capture.recording import Recording
from appliance.domain.errors import ApplianceError
from appliance.recognition.experts import View

register_heif_opener()


def with_orientation(image, path):
    exif = Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)


def deep(scale):
    return lambda image, path: Image.fromarray(np.asarray(image.convert("L"), np.uint16) * scale).save(path)


def in_a_wide_scene(image, path):
    scene = Image.new("RGB", (4000, 3000), "grey")
    scene.paste(image.resize((184, 224)), (1900, 1200))
    scene.save(path)


FORMS = {
    "exif.jpg": with_orientation,
    "exif.heic": with_orientation,
    "exif.webp": with_orientation,
    "exif.tiff": with_orientation,
    "UPPER.JPG": lambda image, path: image.save(path, progressive=True),
    "png-named.jpg": lambda image, path: image.save(path, "PNG"),
    "cmyk.jpg": lambda image, path: image.convert("CMYK").save(path),
    "palette.png": lambda image, path: image.convert("P", palette=Image.Palette.ADAPTIVE).save(path),
    "alpha.png": lambda image, path: image.convert("RGBA").save(path),
    "16-bit.png": deep(257),
    "12-bit.tif": deep(16),
    "50-megapixels.jpg": lambda image, path: image.resize((6440, 7840)).save(path),
    "on-its-side.png": lambda image, path: image.transpose(Image.Transpose.ROTATE_90).save(path),
    "on-its-other-side.png": lambda image, path: image.transpose(Image.Transpose.ROTATE_270).save(path),
    "upside-down.png": lambda image, path: image.transpose(Image.Transpose.ROTATE_180).save(path),
    "tilted.png": lambda image, path: image.rotate(20, Image.Resampling.BICUBIC, expand=True).save(path),
    "tight.png": lambda image, path: image.crop((30, 110, 246, 330)).save(path),
    "small-face.jpg": in_a_wide_scene,
}


def vector(networks, path):
    found = networks.finder.in_photo(read_photo(path))
    return networks.experts.describe({"visible": View(found.image, found.face.landmarks)})["sface"]


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_photo_gives_the_same_face(name, standard, orl, tmp_path):
    image = Image.open(orl["s6"][0]).convert("RGB").resize((276, 336), Image.Resampling.BICUBIC)
    image.save(tmp_path / "clean.png")
    FORMS[name](image, tmp_path / name)
    assert vector(standard, tmp_path / name) @ vector(standard, tmp_path / "clean.png") > 0.8


def write_video(path, images, rate=10):
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", rate=rate)
        stream.height, stream.width = images[0].shape[:2]
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        container.mux(stream.encode())


@pytest.mark.parametrize("name", ["red.png", "red.heic", "red.mp4", "folder"])
def test_red_stays_red(name, tmp_path):
    path = tmp_path / name
    if name == "red.mp4":
        write_video(path, [np.full((64, 64, 3), (0, 0, 255), np.uint8)])
    elif name == "folder":
        path.mkdir()
        Image.new("RGB", (64, 64), "red").save(path / "1.jpg")
    else:
        Image.new("RGB", (64, 64), "red").save(path)
    assert next(Recording(path).frames()).image[32, 32] == pytest.approx((0, 0, 255), abs=8)


def test_a_16_bit_ramp_survives(tmp_path):
    ramp = np.arange(30000, 30000 + 64 * 64, dtype=np.uint16).reshape(64, 64)
    cv2.imwrite(str(tmp_path / "ramp.png"), ramp)
    assert np.array_equal(read_samples(tmp_path / "ramp.png"), ramp)


def test_a_folder_is_read_in_name_order_without_its_clutter(tmp_path):
    for name in ("f10.png", "F2.PNG", "f1.png", "._f1.png", "Thumbs.db"):
        (tmp_path / name).touch()
    assert [path.name for path in photos_in(tmp_path)] == ["f1.png", "F2.PNG", "f10.png"]


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.heic", "a.webp", "a.mp4", "a.mkv"])
@pytest.mark.parametrize("damage", ["missing", "empty", "text", "cut"])
def test_a_bad_file_is_named(name, damage, orl, tmp_path):
    path = tmp_path / name
    if damage == "cut":
        if name in ("a.mp4", "a.mkv"):
            write_video(path, [read_photo(orl["s5"][0])])
        else:
            Image.open(orl["s5"][0]).save(path)
        path.write_bytes(path.read_bytes()[:700])
    elif damage != "missing":
        path.write_bytes(b"" if damage == "empty" else b"not a picture")
    with pytest.raises(ApplianceError, match=name):
        list(Recording(path).frames())


def test_a_picture_past_the_pixel_limit_is_refused_unread(tmp_path):
    (tmp_path / "vast.pgm").write_bytes(b"P5 16000 16000 255\n" + bytes(100))
    with pytest.raises(ApplianceError, match="megapixels"):
        read_photo(tmp_path / "vast.pgm")
