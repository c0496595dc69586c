"""What an archive keeps of each tile."""

import numpy as np

from imgret.heat.pixels import MEASURES

UNKNOWN_CLOUD = 255
TILE = np.dtype(
    [
        ("scene", "<i4"),  # its scene's serial
        ("row", "<i4"),  # in pixels at the archive's resolution
        ("col", "<i4"),
        ("lon", "<f4"),  # of its centre; NaN if it is not on the Earth
        ("lat", "<f4"),
        ("corners", "<f4", (4, 2)),  # in degrees, anticlockwise from the top left
        *MEASURES.descr,
        ("own_area", "<f4"),  # the hot area that no later tile covers too, which can be summed
        ("valid", "u1"),  # per cent
        ("cloud", "u1"),  # per cent
    ],
    align=True,
)
# What a field holds in a tile that was stored before the field was added. Others hold zero.
_UNKNOWN = {"cloud": UNKNOWN_CLOUD}


def as_current(tiles: np.ndarray) -> np.ndarray:
    """Tiles of any archive format as `TILE` records."""
    if tiles.dtype == TILE:
        return tiles
    current = np.zeros(len(tiles), TILE)
    for name in TILE.names or ():
        stored = name in (tiles.dtype.names or ())
        current[name] = tiles[name] if stored else _UNKNOWN.get(name, 0)
    return current


def tile_id(scene_key: str, row: int, col: int) -> str:
    return f"{scene_key}-{row}-{col}"


def parse_tile_id(text: str) -> tuple[str, int, int] | None:
    """The scene's key, the row and the column; None if the text is no tile id."""
    key, *window = text.strip().lower().split("-")
    fits_a_record = all(part.isdecimal() and len(part) < 10 for part in window)
    if len(window) != 2 or not fits_a_record:
        return None
    return key, int(window[0]), int(window[1])
