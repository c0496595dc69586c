"""What an archive keeps of each tile."""

import numpy as np

from imgret.heat.figures import FIGURES
from imgret.heat.measures import MEASURES, format_1_confidence

UNKNOWN_CLOUD = 255
# A tile is so many cells a side. At 160 m each, they tell a clouded summit from its clear flanks.
CELLS = 8
# Heat is not sought where there is no infrared. Format 1 tested single pixels.
NOT_SOUGHT, AS_OBJECTS, AS_PIXELS = range(3)
# Its fields are in order of size, so that they are aligned without padding.
TILE = np.dtype(
    [
        ("scene", "<i4"),  # its scene's serial
        ("row", "<i4"),  # in pixels at the archive's resolution
        ("col", "<i4"),
        ("lon", "<f4"),  # of its centre; NaN if it is not on the Earth
        ("lat", "<f4"),
        ("corners", "<f4", (4, 2)),  # in degrees, anticlockwise from the top left
        ("hot_pixels", "<i4"),  # these are its heat's `Figures`
        ("hot_area", "<f4"),
        ("power_mw", "<f4"),
        ("own_area", "<f4"),  # the part of each that no later tile covers too, which can be summed
        ("own_power", "<f4"),
        *MEASURES.descr,
        ("confidence", "<f2"),
        ("temperature_k", "<f2"),
        ("saturated", "<f2"),
        ("lower_bound", "?"),
        ("sought", "u1"),  # how heat was looked for in it
        ("valid", "u1"),  # per cent
        ("cloud", "u1"),  # per cent
        ("cloudy_cells", "u1", CELLS),  # a bit for each cell, if heat was sought as objects
        ("blind_cells", "u1", CELLS),  # the same, for cells without short-wave infrared
    ]
)
_BLANK = np.zeros((), TILE)
_BLANK[["power_mw", "own_power", "temperature_k", "saturated"]] = np.nan
_BLANK["cloud"] = UNKNOWN_CLOUD


def blank_tiles(count: int) -> np.ndarray:
    """Records of unknown heat and cloud."""
    return np.full(count, _BLANK)


def as_current(tiles: np.ndarray, has_infrared: bool = True) -> np.ndarray:
    """Tiles of any archive format as `TILE` records. Format 1's do not say if they had infrared."""
    if tiles.dtype == TILE:
        return tiles
    current = blank_tiles(len(tiles))
    stored = set(tiles.dtype.names or ())
    for name in stored.intersection(TILE.names or ()):
        current[name] = tiles[name]
    if "confidence" not in stored:
        current["sought"] = AS_PIXELS if has_infrared else NOT_SOUGHT
        hot = np.flatnonzero(tiles["hot_pixels"])
        old = tiles[hot]
        current["confidence"][hot] = format_1_confidence(old["hot_pixels"], old["peak"])
        current["object_area"][hot] = old["hot_area"]
    return current


def own_figures(tiles: np.ndarray) -> np.ndarray:
    """The `FIGURES` of the part of each tile that no later tile covers, which can be combined."""
    figures = tiles[list(FIGURES.names or ())].astype(FIGURES)
    figures["hot_pixels"] *= tiles["own_area"] / np.where(tiles["hot_pixels"], tiles["hot_area"], 1)
    figures["hot_area"] = tiles["own_area"]
    figures["power_mw"] = tiles["own_power"]
    figures["confidence"][tiles["sought"] != AS_OBJECTS] = np.nan
    return figures


def hot_pixels_of(tile: np.void) -> int | None:
    """None where heat cannot be measured."""
    return None if tile["sought"] == NOT_SOUGHT else int(tile["hot_pixels"])


def tile_id(scene_key: str, row: int, col: int) -> str:
    return f"{scene_key}-{row}-{col}"


def parse_tile_id(text: str) -> tuple[str, int, int] | None:
    """The scene's key, the row and the column; None if the text is no tile id."""
    key, *window = text.strip().lower().split("-")
    fits_a_record = all(part.isdecimal() and len(part) < 10 for part in window)
    if len(window) != 2 or not fits_a_record:
        return None
    return key, int(window[0]), int(window[1])
