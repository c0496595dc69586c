"""Simulated scenes with things in them whose places are known."""

import numpy as np
from builders import ground, scene
from PIL import Image, ImageDraw

SIDE = 400
# Most things lie across the edges of tiles.
FIELDS = {
    "a.tif": [("cross", 70, 64, 0), ("ring", 200, 130, 0), ("ladder", 128, 300, 0)],
    "b.tif": [("cross", 256, 190, 0), ("ring", 90, 90, 0), ("ladder", 120, 280, 90)],
    "c.tif": [("cross", 131, 321, 30), ("ring", 300, 250, 0), ("ladder", 200, 100, 45)],
}
CROSS, RING, LADDER = "a.tif@48,42,44,44", "a.tif@178,108,44,44", "a.tif@84,284,88,32"
_PALE = np.array([0.16, 0.17, 0.18, 0.3, 0.2, 0.1], np.float32)
_DARK = np.array([0.01, 0.01, 0.01, 0.05, 0.03, 0.02], np.float32)


def _stamp(kind, degrees):
    picture = Image.new("L", (96, 96))
    draw = ImageDraw.Draw(picture)
    if kind == "cross":
        draw.rectangle((28, 44, 68, 52), 255)
        draw.rectangle((44, 28, 52, 68), 255)
    elif kind == "ring":
        draw.ellipse((28, 28, 68, 68), outline=255, width=6)
    else:  # a ladder, three times as long as it is wide
        for left in range(6, 90, 8):
            draw.rectangle((left, 34, left + 3, 62), 255)
    return np.asarray(picture.rotate(degrees, Image.Resampling.BILINEAR)) / np.float32(255)


def with_things(values, things):
    """Each thing is a kind, the column and row of its middle, and a turn in degrees."""
    values = values.copy()
    for kind, col, row, degrees in things:
        under = values[:, row - 48 : row + 48, col - 48 : col + 48]
        under += _stamp(kind, degrees) * (_PALE[:, None, None] - under)
    return values


def with_stripes(values, mask):
    rows, cols = np.indices(mask.shape)
    return np.where(mask & ((rows + cols) % 8 < 4), _DARK[:, None, None], values)


def field(path, things, seed=0, **profile):
    return scene(path, with_things(ground(seed, SIDE, SIDE), things), **profile)


def places_of(kind):
    return [(name, *at[1:3]) for name, things in FIELDS.items() for at in things if at[0] == kind]


def middles(hits):
    return [(hit.scene, hit.col + hit.width / 2, hit.row + hit.height / 2) for hit in hits]


def lie_at(hits, expected, pixels=12):
    """Whether the hits are just these (scene, column, row), in any order."""
    found = middles(hits)
    return len(found) == len(expected) and all(
        any(name == own and np.hypot(x - col, y - row) < pixels for own, x, y in found)
        for name, col, row in expected
    )
