"""What a user can point at, and the one tile that stands for it."""

import datetime
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from imgret.errors import InputError
from imgret.heat.pixels import heat_block
from imgret.options.ingest import as_list

if TYPE_CHECKING:
    from imgret.io.areas import AreaLike

_NUMBER = r"\s*([-+]?\d+\.?\d*)\s*"
_VECTOR_FILE = (".geojson", ".gpkg", ".shp")


@dataclass(frozen=True, eq=False)
class Example:
    """An example in full. A text, a path or an array may stand wherever one of these can.

    Attributes:
        source: A raster or product, a tile id, a scene's name, or (bands, rows, columns) values: reflectance, or
            bytes for a picture. Without it, the archive's own scenes at `place` or `area` on `date`.
        window: Column, row, width and height in the source's pixels.
        area: A box or polygon, as for `bbox`. Its bounding window is what is described.
        place: Longitude and latitude.
        bands: The bands of an array, or of a file that does not name them; by default the archive's.
        name: What results call it.
    """

    source: Any = None
    window: Sequence[float] | None = None
    area: "AreaLike | None" = None
    place: tuple[float, float] | None = None
    date: str | datetime.date | None = None
    bands: str | Sequence[str] = ()
    scale: float | None = None
    offset: float | None = None
    name: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "bands", as_list(self.bands))

    def region(self) -> Any:
        """The place or area, in degrees."""
        from imgret.geo.areas import circle
        from imgret.io.areas import parse_area

        if self.place is None and self.area is None:
            raise InputError("An example needs a source, a place or an area.")
        return circle(*self.place, 0) if self.place else parse_area(self.area or "")

    def __str__(self) -> str:
        parts = [
            "an array" if isinstance(self.source, np.ndarray) else self.source,
            self.window,
            self.area,
            self.place,
            self.date,
        ]
        return self.name or " ".join(str(part) for part in parts if part is not None)


ExampleLike = Example | str | os.PathLike[str] | np.ndarray


@dataclass(frozen=True, eq=False)
class Resolved:
    """The tile that stands for an example. `row` is set if it is one of the archive's own."""

    example: str
    stands_for: str
    tile: np.ndarray
    vector: np.ndarray
    row: int | None = None
    descriptor: np.ndarray | None = None
    pixels: np.ndarray | None = None
    source: str | None = None
    date: datetime.date | None = None


def parse_example(example: ExampleLike) -> Example:
    """Read PATH, PATH@COL,ROW,WIDTH,HEIGHT, PATH@POLYGON_FILE, LON,LAT@DATE, POLYGON_FILE@DATE or a tile id."""
    if isinstance(example, Example):
        return example
    if not isinstance(example, str | os.PathLike):
        return Example(getattr(example, "tile", example))  # a hit stands for its tile
    text = os.fspath(example)
    head, at, tail = text.rpartition("@")
    if not at or os.path.exists(text):
        head, tail = text, ""
    if place := re.fullmatch(f"{_NUMBER},{_NUMBER}", head):
        return Example(place=(float(place[1]), float(place[2])), date=tail or None)
    if head.lower().endswith(_VECTOR_FILE):
        return Example(area=head, date=tail or None)
    if window := re.fullmatch(",".join([_NUMBER] * 4), tail):
        return Example(head, window=[float(number) for number in window.groups()])
    return Example(head, area=tail) if tail.lower().endswith((*_VECTOR_FILE, ".json")) else Example(text)


def most_distinctive(tiles: np.ndarray, looks: np.ndarray) -> int:
    """The tile with the most heat or, where there is none, the one least like the rest."""
    if tiles["hot_pixels"].any():
        presence = heat_block(tiles)[:, 0]
        return int(np.argmax(presence * (10 + np.log1p(tiles["hot_area"])) + np.sign(tiles["hot_pixels"])))
    gaps = looks - looks.mean(0)
    return int(np.argmax((np.vecdot(gaps, gaps) + 1e-6) * (tiles["valid"] / 100) ** 4))


def why_chosen(count: int, tile: Any) -> str:
    reason = f", the {'hottest' if tile['hot_pixels'] else 'most distinctive'} of {count} tiles" if count > 1 else ""
    return f"{reason}, with {tile['hot_pixels']} hot pixels"
