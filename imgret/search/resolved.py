"""The one tile that stands for an example, and how it is chosen."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from imgret.errors import InputError
from imgret.heat.pixels import heat_block
from imgret.metric.model import SIZE
from imgret.options.examples import Example
from imgret.search.distance import Distance
from imgret.search.rankers import Ranker, ranker_for

# Certainty of heat comes first. Added to the logarithm of the area, this keeps the area second.
_PRESENCE_BEFORE_AREA = 10
# A tile that is half fill counts a sixteenth, since fill looks unlike any ground.
_VALID_POWER = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class Resolved:
    """The tile that stands for an example.

    Attributes:
        example: What the user called it.
        stands_for: Which tile was chosen, and why.
        tile: Its record, as an array of one.
        row: Its row, if it is one of the archive's own. The other fields are for one that is not.
    """

    example: str
    stands_for: str
    tile: np.ndarray
    vector: np.ndarray
    row: int | None = None
    descriptor: np.ndarray | None = None
    pixels: np.ndarray | None = None
    source: str | None = None
    date: datetime.date | None = None


def ranker_of(
    like: Sequence[Resolved], unlike: Sequence[Resolved] = (), distance: Distance | None = None
) -> Ranker:
    def vectors(examples: Sequence[Resolved]) -> np.ndarray:
        return np.array([example.vector for example in examples], np.float32).reshape(-1, SIZE)

    return ranker_for(vectors(like), vectors(unlike), distance)


def region_of(example: Example) -> Any:
    """An example's place or area, in degrees."""
    from imgret.geo.areas import circle
    from imgret.io.areas import parse_area

    if example.place is not None:
        return circle(*example.place, 0)
    if example.area is not None:
        return parse_area(example.area)
    raise InputError("An example needs a source, a place or an area.")


def most_distinctive(tiles: np.ndarray, looks: np.ndarray) -> int:
    """The tile with the most heat or, where there is none, the one least like the rest."""
    is_hot = tiles["hot_pixels"] > 0
    if is_hot.any():
        presence = heat_block(tiles)[:, 0]
        size = _PRESENCE_BEFORE_AREA + np.log1p(tiles["hot_area"])
        return int(np.argmax(presence * size + is_hot))
    gaps = looks - looks.mean(0)
    oddness = np.vecdot(gaps, gaps) + 1e-6  # never zero, so that equal looks still differ in fill
    return int(np.argmax(oddness * (tiles["valid"] / 100) ** _VALID_POWER))


def why_chosen(count: int, tile: Any) -> str:
    """The end of a sentence about a tile that was chosen from `count`."""
    heat = f", with {tile['hot_pixels']} hot pixels"
    if count == 1:
        return heat
    quality = "hottest" if tile["hot_pixels"] else "most distinctive"
    return f", the {quality} of {count} tiles{heat}"
