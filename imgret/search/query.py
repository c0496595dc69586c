"""A query: resolve the examples, rank, group."""

import math
import sys
from collections.abc import Iterable, Iterator

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.index.approximate import ThroughAnnoy
from imgret.index.base import Index
from imgret.index.scan import Scan
from imgret.options.search import DEFAULT_K, QueryOptions
from imgret.search.distance import Distance
from imgret.search.filters import Filter
from imgret.search.grouping import Grouping, grouping
from imgret.search.hits import make_hits
from imgret.search.lines import Lines
from imgret.search.minor_events import are_minor, reranked
from imgret.search.places import at_own_places
from imgret.search.rankers import Ranker
from imgret.search.resolved import Resolved, ranker_of
from imgret.search.resolving import resolve_all
from imgret.search.results import Results

# For scenes and events, this many tiles are ranked for each group that is wanted. If they make too
# few groups, the count grows by the second factor.
TILES_PER_GROUP = 4
WIDENING = 5


def run_query(snapshot: Snapshot, options: QueryOptions) -> Results:
    snapshot.require_tiles()
    like = resolve_all(options.like, options, snapshot)
    unlike = resolve_all(options.unlike, options, snapshot, counter=True)
    ranker = ranker_of(like, unlike, Distance(options.metric, options.weight))
    groups = grouping(options.group, snapshot, Filter.of(options))
    allowed = groups.allowed
    if options.other_scenes:
        allowed = snapshot.live_mask() if allowed is None else allowed.copy()
        for serial in _own_scenes(snapshot, like):
            allowed[snapshot.rows_of(serial)] = False
    if options.other_places:
        allowed = (snapshot.live_mask() if allowed is None else allowed) & ~at_own_places(
            snapshot, like
        )
    for index in _indexes(snapshot, ranker, allowed, options):
        lines = _nearest_lines(snapshot, index, ranker, groups, options)
        if lines is not None:
            break
    assert lines is not None  # a scan never gives up
    return Results(
        hits=make_hits(snapshot, lines, ranker),
        method=index.method,
        metric_version=snapshot.metric_version,
        like=like,
        unlike=unlike,
        snapshot=snapshot,
        lines=lines,
    )


def _indexes(
    snapshot: Snapshot, ranker: Ranker, allowed: np.ndarray | None, options: QueryOptions
) -> Iterator[Index]:
    """Those that could answer, the quickest first. The last always can."""
    is_unrestricted = allowed is None and options.within is None
    if is_unrestricted and ranker.centre is not None and not options.exact:
        yield ThroughAnnoy(snapshot, ranker, ranker.centre, snapshot.alive)
    rows = snapshot.live_rows() if allowed is None else np.flatnonzero(allowed)
    yield Scan(snapshot, ranker, rows, options.within)


def _nearest_lines(
    snapshot: Snapshot, index: Index, ranker: Ranker, groups: Grouping, options: QueryOptions
) -> Lines | None:
    """Rank more and more tiles until they make enough lines. None if the index gives up."""
    limit = options.k or (DEFAULT_K if options.within is None else sys.maxsize)
    if options.group == "scene":
        limit = min(limit, snapshot.scene_count)
    count = min(limit, len(snapshot)) * (1 if options.group == "tile" else TILES_PER_GROUP)
    while ranking := index.nearest(count):
        lines = groups.lines(ranking.rows, limit)
        is_all = len(ranking.rows) < count or count >= len(snapshot)
        if options.group == "event" and are_minor(snapshot, lines).any():
            # Beyond the last ranked tile, an event that has not been seen may come first.
            reach = math.inf if is_all else float(ranking.distances[-1])
            within = reach if options.within is None else min(reach, options.within)
            lines = reranked(snapshot, groups.lines(ranking.rows, sys.maxsize), ranker, within)
            lines = lines[:limit]
        if len(lines) == limit or is_all:
            return lines
        count *= WIDENING
    return None


def _own_scenes(snapshot: Snapshot, examples: Iterable[Resolved]) -> set[int]:
    """The examples' scenes. A patch that was cut from one is known by its place and date."""
    serials = set()
    for example in examples:
        tile = example.tiles[0]
        if example.row is not None:
            serials.add(int(tile["scene"]))
            continue
        if scene := snapshot.scene_from(example.source):
            serials.add(scene.serial)
        if example.date and np.isfinite(tile["lon"]):
            from imgret.geo.areas import circle

            point = circle(float(tile["lon"]), float(tile["lat"]), 0)
            there = Filter(point, after=example.date, before=example.date).rows(snapshot)
            serials.update(snapshot.tiles(there)["scene"].tolist())
    return serials
