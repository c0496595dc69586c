"""Events that share their tile with a larger object, whose heat the tile's vector describes."""

from dataclasses import replace

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.heat.block import heat_block
from imgret.metric.model import HEAT
from imgret.search.lines import Lines
from imgret.search.rankers import Ranker


def are_minor(snapshot: Snapshot, lines: Lines) -> np.ndarray:
    is_event = np.array([event is not None for event in lines.events], bool)
    # The line's area is rounded to a square metre.
    return is_event & (lines.figures["hot_area"] + 1 < snapshot.tiles(lines.rows)["object_area"])


def reranked(snapshot: Snapshot, lines: Lines, ranker: Ranker, within: float) -> Lines:
    """The lines within a distance, in order, when a minor event counts by its own size.

    So a vent beside a flow is not found as a flow. No event comes nearer than its tile, by which
    the index found it.
    """
    minor = np.flatnonzero(are_minor(snapshot, lines))
    tiles = snapshot.tiles(lines.rows[minor])
    tiles["object_area"] = lines.figures["hot_area"][minor]
    tiles["hot_area"] = np.minimum(tiles["hot_area"], tiles["object_area"])
    tiles["confidence"] = np.fmin(tiles["confidence"], lines.figures["confidence"][minor])

    vectors = snapshot.vectors(lines.rows)
    own = vectors[minor]
    own[:, HEAT] = heat_block(tiles)
    is_further = ranker.distances(own, precise=True) > ranker.distances(
        vectors[minor], precise=True
    )
    vectors[minor[is_further]] = own[is_further]
    distances = ranker.distances(vectors, precise=True)
    order = np.argsort(distances, kind="stable")
    return replace(lines, vectors=vectors)[order[distances[order] <= within]]
