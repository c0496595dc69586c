"""A query: resolve the examples, rank, group."""

import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.index.approximate import ThroughAnnoy
from imgret.index.base import Index
from imgret.index.scan import Scan
from imgret.options.search import DEFAULT_K, QueryOptions
from imgret.search.distance import Distance
from imgret.search.filters import Filter, rows_in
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
    if options.group == "match":
        return _query_matches(snapshot, options)
    like = resolve_all(options.like, options, snapshot)
    unlike = resolve_all(options.unlike, options, snapshot, counter=True)
    ranker = ranker_of(like, unlike, snapshot, Distance(options.metric, options.weight))
    groups = grouping(options.group, snapshot, Filter.of(options))
    allowed = _away_from(like, groups.allowed, snapshot, options)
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


def _query_matches(snapshot: Snapshot, options: QueryOptions) -> Results:
    from imgret.search.matches.asking import Instead, nearest_matches, seek
    from imgret.search.matches.lines import ByMatch, lines_of

    sought = seek(snapshot, options.like, options.unlike, options, by_look=bool(options.weight))
    if isinstance(sought, Instead):
        results = run_query(snapshot, replace(options, group=sought.group))
        return replace(results, note=sought.told(sought.group))
    tests = ByMatch(snapshot, Filter.of(options))
    matches, is_exact = nearest_matches(
        sought.finder,
        tests,
        rows_in(_away_from(sought.like, tests.allowed, snapshot, options), snapshot),
        count=options.k or (DEFAULT_K if options.within is None else None),
        within=options.within,
        exact=options.exact,
    )
    lines = lines_of(snapshot, matches, sought.finder.shape)
    return Results(
        hits=make_hits(snapshot, lines, None),
        method="exact" if is_exact else "screened",
        metric_version=snapshot.metric_version,
        like=sought.like,
        unlike=sought.unlike,
        snapshot=snapshot,
        lines=lines,
    )


def _away_from(
    like: Sequence[Resolved], allowed: np.ndarray | None, snapshot: Snapshot, options: QueryOptions
) -> np.ndarray | None:
    """The allowed rows, less those of the examples' own scenes or places if that is asked for."""
    if not (options.other_scenes or options.other_places):
        return allowed
    allowed = snapshot.live_mask() if allowed is None else allowed.copy()
    if options.other_scenes:
        for serial in _own_scenes(snapshot, like):
            allowed[snapshot.rows_of(serial)] = False
    if options.other_places:
        allowed &= ~at_own_places(snapshot, like)
    return allowed


def _indexes(
    snapshot: Snapshot, ranker: Ranker, allowed: np.ndarray | None, options: QueryOptions
) -> Iterator[Index]:
    """Those that could answer, the quickest first. The last always can."""
    is_unrestricted = allowed is None and options.within is None
    if is_unrestricted and ranker.centre is not None and not options.exact:
        yield ThroughAnnoy(snapshot, ranker, ranker.centre, snapshot.alive)
    yield Scan(snapshot, ranker, rows_in(allowed, snapshot), options.within)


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
