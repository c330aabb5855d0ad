"""One picture of the demo's attempts."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from appliance.demo.script import Scene

PANEL = (330, 380)
PHOTO = 240
MARGIN = 20
GREEN, RED = "#18794e", "#c62a2f"


def save_picture(scenes: Sequence[Scene], path: Path) -> None:
    sheet = Image.new("RGB", (PANEL[0] * len(scenes), PANEL[1]), "white")
    draw = ImageDraw.Draw(sheet)
    for index, scene in enumerate(scenes):
        middle = PANEL[0] * index + PANEL[0] // 2
        colour = GREEN if scene.released else RED
        photo = ImageOps.pad(Image.fromarray(scene.image[..., ::-1]), (PHOTO, PHOTO), color="#222")
        sheet.paste(ImageOps.expand(photo, 5, colour), (middle - PHOTO // 2 - 5, MARGIN))
        top = PHOTO + 2 * MARGIN + 5
        draw.text((middle, top), scene.headline, colour, ImageFont.load_default(18), anchor="ma")
        detail = textwrap.fill(scene.detail, 42)
        draw.text((middle, top + 32), detail, "#333", ImageFont.load_default(14), anchor="ma", align="center")
    sheet.save(path, "PNG")
