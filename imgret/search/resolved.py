"""The tile that stands for an example, and how it is chosen."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.features.descriptors import decode
from imgret.geo.box import Box
from imgret.heat.block import asks_for_heat, hottest_tile
from imgret.metric.model import LOOK, SIZE, STEP, Metric
from imgret.pictures.views import View
from imgret.search.distance import Distance
from imgret.search.rankers import Ranker, ranker_for
from imgret.tiles.record import UNKNOWN_CLOUD
from imgret.tiles.settings import Settings

if TYPE_CHECKING:
    from imgret.search.regions import Ground

# A tile that is half fill counts a sixteenth, since fill looks unlike any ground.
_VALID_POWER = 4
# A tile can stand for an example only with this share of the clear ground of its clearest.
_NEARLY_AS_CLEAR = 0.8
# Each tile of a counter-example adds to the time of a search. So many show all its kinds of heat.
MAX_COUNTER_TILES = 32


@dataclass(frozen=True, eq=False, kw_only=True)
class Resolved:
    """The tiles that stand for an example: one, or all the hot ones of a counter-example.

    Attributes:
        example: What the user called it.
        stands_for: Which tile was chosen, and why.
        tiles: Their records. The first is the one that is shown.
        vectors: Theirs. The look is zero where the example lacks the bands for one.
        rows: Theirs, if they are the archive's own. The other fields are for those that are not.
        pixels: Those of the first, with the bands `roles`.
        window: The first in its scene's pixels.
        outline: The thing that is meant, as a polygon in `pixels`, if those show more than that.
        view: What shows it, if it has no `pixels` and is not just a tile.
    """

    example: str
    stands_for: str
    tiles: np.ndarray
    vectors: np.ndarray
    rows: np.ndarray | None = None
    descriptors: np.ndarray | None = None
    pixels: np.ndarray | None = None
    roles: Sequence[str] = ()
    source: str | None = None
    date: datetime.date | None = None
    ground: "Ground | None" = None
    window: Box | None = None
    outline: Any = None
    view: View | None = None

    @property
    def row(self) -> int | None:
        return None if self.rows is None else int(self.rows[0])


def vectors_of(
    descriptors: np.ndarray, tiles: np.ndarray, metric: Metric, settings: Settings
) -> np.ndarray:
    """A descriptor of zeros stands for a tile that has no look."""
    values = decode(settings.blocks, descriptors)
    vectors, _ = metric.vectors(values, tiles)
    vectors[~values.any(1), LOOK] = 0
    return vectors * STEP


def ranker_of(
    like: Sequence[Resolved],
    unlike: Sequence[Resolved],
    snapshot: Snapshot,
    distance: Distance | None = None,
) -> Ranker:
    # A query by one tile need not load the metric.
    background = snapshot.metric.background if len(like) + len(unlike) > 1 else None
    return ranker_for(all_vectors(like), all_vectors(unlike), distance, background)


def all_vectors(examples: Sequence[Resolved]) -> np.ndarray:
    return np.concatenate([np.empty((0, SIZE), np.float32), *(one.vectors for one in examples)])


def most_distinctive(tiles: np.ndarray, looks: np.ndarray) -> int:
    """The tile with the most heat or, where there is none, the clear one least like the rest."""
    hottest = hottest_tile(tiles) if len(tiles) > 1 else 0
    if hottest is not None:
        return hottest
    cloud = np.where(tiles["cloud"] == UNKNOWN_CLOUD, 0, tiles["cloud"])
    clear = tiles["valid"] / 100 * (1 - cloud / 100)
    fit = np.flatnonzero(clear >= _NEARLY_AS_CLEAR * clear.max())
    gaps = looks[fit] - looks[fit].mean(0)
    oddness = np.vecdot(gaps, gaps) + 1e-6  # never zero, so that equal looks still differ in fill
    return int(fit[np.argmax(oddness * (tiles["valid"][fit] / 100) ** _VALID_POWER)])


def with_other_heat(tiles: np.ndarray, first: int) -> np.ndarray:
    """The positions of the tiles that stand for a counter-example: its first, and those with heat.

    Whoever rejects a fire rejects all of it, its small and its doubtful parts too.
    """
    others = np.flatnonzero(asks_for_heat(tiles))
    others = others[others != first]
    others = others[np.lexsort((tiles["confidence"][others], tiles["hot_area"][others]))]
    count = min(len(others), MAX_COUNTER_TILES - 1)
    return np.append(first, others[np.linspace(0, len(others) - 1, count).astype(int)])


def why_chosen(count: int, chosen: np.ndarray) -> str:
    """The end of a sentence about the first of some tiles that were chosen from `count`."""
    tile = chosen[0]
    is_faint = not tile["hot_pixels"] and asks_for_heat(tile)
    words = f", with {tile['hot_pixels']} hot pixels"
    if is_faint:
        words = f", with faint heat of confidence {tile['confidence']:.2f}"
    if count > 1:
        quality = "hottest" if asks_for_heat(tile) else "most distinctive"
        words = f", the {quality} of {count} tiles{words}"
    if len(chosen) > 1:
        words += f"; {len(chosen) - 1} more tiles with heat count too"
    return words
