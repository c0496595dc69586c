"""A picture that can be sent on its own: the ground, its heat outlined, a scale and a caption."""

import math
import textwrap
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from imgret.archive.snapshot import Snapshot
from imgret.pictures.rendering import MARK, draw_outline, placeholder, render_with_heat, squared
from imgret.pictures.tiles import Unseen, read_views
from imgret.pictures.views import View

SIDE = 512
_MARGIN = 12
_FONT_SIZE = 15
_LINE_HEIGHT = 21
_LINE_CHARACTERS = 56
# The outline runs this many pixels outside the heat, so that it hides none, and is two wide.
_OUTLINE_GAP = 2
_OUTLINE_WIDTH = 2
# The scale's bar is a round length, of at most this share of the picture.
_LONGEST_BAR = 0.3
_INK = (24, 28, 34)


def outlined(snapshot: Snapshot, view: View, side: int = SIDE) -> Image.Image:
    """North up, in infrared colours; or a placeholder, if the source has gone or changed."""
    (seen,) = read_views(snapshot, [view], marked=True)
    if isinstance(seen, Unseen):
        return placeholder(side, seen.error)
    ground = render_with_heat(seen.values, seen.hot, snapshot.settings.bands, "auto")
    hot = Image.fromarray(np.zeros(seen.values.shape[1:], bool) if seen.hot is None else seen.hot)
    grid = view.scene.scene.grid
    if grid.south_up:
        ground, hot = (one.transpose(Image.Transpose.FLIP_TOP_BOTTOM) for one in (ground, hot))
    picture = squared(ground, side)
    if hot.getbbox():
        picture.paste(MARK[:3], mask=_outline(squared(hot.convert("RGBA"), side)))
    if view.outline:
        draw_outline(picture, view.outline, view.box, grid.south_up)
    if metres := grid.pixel_metres():
        across = view.box.width * metres[0]
        _draw_scale(picture, across * max(ground.size) / ground.width)
    return picture


def captioned(picture: Image.Image, caption: Sequence[str]) -> Image.Image:
    """The first of its paragraphs is bold."""
    lines = [
        (line, _font(bold=not number))
        for number, paragraph in enumerate(caption)
        for line in textwrap.wrap(paragraph, _LINE_CHARACTERS - (0 if number else 4), max_lines=2)
    ]
    height = picture.height + 2 * _MARGIN + len(lines) * _LINE_HEIGHT
    sheet = Image.new("RGB", (picture.width, height), "white")
    sheet.paste(picture)
    draw = ImageDraw.Draw(sheet)
    for number, (line, font) in enumerate(lines):
        draw.text((_MARGIN, picture.height + _MARGIN + number * _LINE_HEIGHT), line, _INK, font)
    return sheet


def _outline(hot: Image.Image) -> Image.Image:
    mask = hot.convert("L").point(lambda level: 255 * (level == 255))

    def grown(pixels: int) -> np.ndarray:
        return np.asarray(mask.filter(ImageFilter.BoxBlur(pixels))) > 0

    return Image.fromarray(grown(_OUTLINE_GAP + _OUTLINE_WIDTH) & ~grown(_OUTLINE_GAP))


def _draw_scale(picture: Image.Image, metres_across: float) -> None:
    longest = _LONGEST_BAR * metres_across
    power = 10 ** math.floor(math.log10(longest))
    metres = max(step * power for step in (1, 2, 5) if step * power <= longest)
    right = _MARGIN + round(picture.width * metres / metres_across)
    bottom = picture.height - _MARGIN
    draw = ImageDraw.Draw(picture)
    draw.rectangle((_MARGIN, bottom - 5, right, bottom), "white", _INK)
    words = f"{metres:g} m" if metres < 1000 else f"{metres / 1000:g} km"
    draw.text(
        (_MARGIN, bottom - 9), words, "white", _font(), "ls", stroke_width=2, stroke_fill=_INK
    )


@cache
def _font(*, bold: bool = False) -> ImageFont.FreeTypeFont:
    """Matplotlib's, which has the accents of volcanoes' names. Importing that would take long."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data/fonts/ttf" / name, _FONT_SIZE)
