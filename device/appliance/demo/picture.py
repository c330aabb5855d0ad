"""One picture of the demo's attempts, and of the papers' methods below them."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from appliance.demo.methods import Panel
from appliance.demo.script import Scene

PANEL = (330, 380)
PHOTO = 240
MARGIN = 20
METHODS_HEIGHT, CROP = 290, (132, 176)
GREEN, RED, INK = "#18794e", "#c62a2f", "#333"


def save_picture(scenes: Sequence[Scene], methods: Mapping[str, Sequence[Panel]], path: Path) -> None:
    sheet = Image.new("RGB", (PANEL[0] * len(scenes), PANEL[1] + METHODS_HEIGHT), "white")
    for index, scene in enumerate(scenes):
        _draw_scene(sheet, scene, PANEL[0] * index + PANEL[0] // 2)
    width, left = sheet.width // sum(map(len, methods.values())), 0
    for name, panels in methods.items():
        right = left + width * len(panels)
        ImageDraw.Draw(sheet).line((left + 12, PANEL[1] + 32, right - 12, PANEL[1] + 32), "#bbb")
        _write(sheet, name, ((left + right) // 2, PANEL[1] + 6), 18)
        for index, panel in enumerate(panels):
            _draw_panel(sheet, panel, left + width * index + width // 2)
        left = right
    sheet.save(path, "PNG")


def _draw_scene(sheet: Image.Image, scene: Scene, middle: int) -> None:
    colour = GREEN if scene.released else RED
    photo = ImageOps.pad(Image.fromarray(scene.image[..., ::-1]), (PHOTO, PHOTO), color="#222")
    sheet.paste(ImageOps.expand(photo, 5, colour), (middle - PHOTO // 2 - 5, MARGIN))
    top = PHOTO + 2 * MARGIN + 5
    _write(sheet, scene.headline, (middle, top), 18, colour)
    _write(sheet, textwrap.fill(scene.detail, 42), (middle, top + 32), 14)


def _draw_panel(sheet: Image.Image, panel: Panel, middle: int) -> None:
    levels = panel.levels or np.quantile(panel.picture, (0.005, 0.995))
    picture = Image.fromarray(np.interp(panel.picture, levels, (0, 255)).astype(np.uint8))
    top = PANEL[1] + 44
    sheet.paste(picture.resize(CROP, Image.Resampling.BICUBIC), (middle - CROP[0] // 2, top))
    _write(sheet, panel.title, (middle, top + CROP[1] + 8), 15)
    _write(sheet, panel.note, (middle, top + CROP[1] + 30), 11)


def _write(sheet: Image.Image, text: str, top_middle: tuple[int, int], size: int, colour: str = INK) -> None:
    ImageDraw.Draw(sheet).text(top_middle, text, colour, ImageFont.load_default(size), anchor="ma", align="center")
