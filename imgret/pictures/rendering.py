"""Reflectance as pictures for the eye."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from imgret.errors import ChangedSourceError, SceneError
from imgret.features.colours import as_bytes, brightness, channels
from imgret.geo.box import Box
from imgret.scenes.sensors import SHORT_WAVE

# Cyan, which no ground has in short-wave infrared colours.
MARK = (0, 255, 255, 255)
# Darker than the network's stretch, so that lava keeps its colours and cloud its shape.
INFRARED_EXPOSURE = 0.6
_BACKDROP = (43, 47, 54)
# Yellow on a dark edge shows on any ground.
_OUTLINE = (255, 225, 0)
_OUTLINE_WIDTH = 2
_FAINT_TEXT = (190, 190, 190)
# Higher levels take several times as long, for a file that is hardly smaller.
_PNG_COMPRESSION = 3


def render(values: np.ndarray, roles: Sequence[str], view: str = "auto") -> Image.Image:
    """(bands, rows, columns) reflectance as an RGBA picture, clear where nothing is known.

    Unless `view` is "true", it shows short-wave infrared where there is any, since heat is
    invisible in true colour.
    """
    chosen = channels(roles, infrared=view != "true")
    colours = np.nan_to_num(values[chosen])
    if roles[chosen[0]] == "swir22":
        colours = colours * np.float32(INFRARED_EXPOSURE)
    opacity = ~np.isnan(values[chosen]).all(0) * np.uint8(255)
    return Image.fromarray(np.dstack([*as_bytes(brightness(colours)), opacity]))


def render_with_heat(
    values: np.ndarray, hot: np.ndarray | None, roles: Sequence[str], view: str
) -> Image.Image:
    """As `render`, given which pixels are `hot`. The view "heat" marks them.

    Hot pixels that went over the sensor's range have no value, and are drawn at full brightness.
    """
    if hot is None:
        return render(values, roles, view)
    short_wave = np.isin(roles, SHORT_WAVE)[:, None, None]
    picture = render(np.where(np.isnan(values) & short_wave & hot, 1, values), roles, view)
    if view == "heat":
        picture.paste(MARK, mask=Image.fromarray(hot))
    return picture


def squared(picture: Image.Image, size: int) -> Image.Image:
    """Enlarged without blurring, in the middle of a square."""
    zoom = size / max(picture.size)
    width, height = (max(1, round(side * zoom)) for side in picture.size)
    picture = picture.resize((width, height), Image.Resampling.NEAREST)
    square = Image.new("RGB", (size, size), _BACKDROP)
    square.paste(picture, ((size - width) // 2, (size - height) // 2), picture)
    return square


def draw_outline(square: Image.Image, outline: Any, shown: Box, south_up: bool = False) -> None:
    """Draw a polygon on the `squared` picture of a box. Both are in the same pixels."""
    middle = (shown.left + shown.right) / 2, (shown.top + shown.bottom) / 2
    zoom = square.width / max(shown.width, shown.height) * np.array([1, -1 if south_up else 1])
    draw = ImageDraw.Draw(square)
    for ring in (outline.exterior, *outline.interiors):
        path = ((np.array(ring.coords) - middle) * zoom + square.width / 2).ravel().tolist()
        draw.line(path, _BACKDROP, _OUTLINE_WIDTH + 2, "curve")
        draw.line(path, _OUTLINE, _OUTLINE_WIDTH, "curve")


def placeholder(size: int, cause: SceneError) -> Image.Image:
    words = "source changed" if isinstance(cause, ChangedSourceError) else "source missing"
    picture = Image.new("RGB", (size, size), _BACKDROP)
    middle = (size / 2, size / 2)
    font_size = max(9, size // 10)
    draw = ImageDraw.Draw(picture)
    draw.text(middle, words, _FAINT_TEXT, anchor="mm", font_size=font_size)
    return picture


def png(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "PNG", compress_level=_PNG_COMPRESSION)
    return buffer.getvalue()


def data_url(picture: Image.Image) -> str:
    return f"data:image/png;base64,{base64.b64encode(png(picture)).decode()}"
