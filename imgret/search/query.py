"""A query: resolve the examples, rank, group."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.metric.model import SIZE
from imgret.search.distance import Distance
from imgret.search.examples import ExampleLike, Resolved
from imgret.search.filters import Filter
from imgret.search.grouping import GROUPS, Groups, group_rows
from imgret.search.hits import Results, make_hits
from imgret.search.nearest import MAX_ANNOY_COUNT, Ranking, Scan, through_annoy
from imgret.search.rankers import Ranker, ranker_for
from imgret.search.resolving import resolve

DEFAULT_K = 10
MAX_EXAMPLES = 1000

Examples = ExampleLike | Iterable[ExampleLike]


@dataclass(frozen=True)
class Search:
    """How to rank. Without `k`, there are ten hits, or all of those `within` the distance."""

    k: int | None = None
    within: float | None = None
    group: str = "tile"
    yardstick: Distance = field(default_factory=Distance)
    filter: Filter = field(default_factory=Filter)
    exact: bool = False
    other_scenes: bool = False

    def __post_init__(self) -> None:
        if self.k is not None and self.k < 1:
            raise InputError(f"k is {self.k}. Ask for at least one hit.")
        if self.within is not None and not 0 <= self.within <= math.inf:
            raise InputError(f"within is {self.within}. Give a distance from 0 up.")
        if self.group not in GROUPS:
            raise InputError(f"There is no grouping {self.group!r}. Use {', '.join(GROUPS)}.")


def resolve_all(examples: Examples, snapshot: Snapshot) -> tuple[Resolved, ...]:
    many = (
        list(examples) if isinstance(examples, Iterable) and not isinstance(examples, str | np.ndarray) else [examples]
    )
    if len(many) > MAX_EXAMPLES:
        raise InputError(f"There are {len(many):,} examples, past the limit of {MAX_EXAMPLES:,}. Give fewer.")
    return tuple(resolve(example, snapshot) for example in many)


def probe_of(like: Iterable[Resolved], unlike: Iterable[Resolved], yardstick: Distance) -> Ranker:
    likes, unlikes = (
        np.array([item.vector for item in items], np.float32).reshape(-1, SIZE) for items in (like, unlike)
    )
    if not len(likes):
        raise InputError("A query needs an example. Give one with --like, or use imgret list for exact matches.")
    return ranker_for(likes, unlikes, yardstick)


def run_query(snapshot: Snapshot, like: Examples, unlike: Examples, search: Search) -> Results:
    snapshot.require_tiles()
    likes, unlikes = resolve_all(like, snapshot), resolve_all(unlike, snapshot)
    probe = probe_of(likes, unlikes, search.yardstick)
    mask = search.filter.mask(snapshot)
    if search.other_scenes:
        mask = _without_own_scenes(snapshot, likes, mask)
    limit = min(search.k or (DEFAULT_K if search.within is None else len(snapshot)), len(snapshot))
    groups, method = None, "annoy"
    if mask is None and search.within is None and probe.centre is not None and not search.exact:
        groups = _widen(
            snapshot, lambda n: through_annoy(snapshot, probe, n) if n <= MAX_ANNOY_COUNT else None, search, limit
        )
    if groups is None:
        scan, method = Scan.of(snapshot, probe, snapshot.live_rows() if mask is None else np.flatnonzero(mask)), "exact"
        groups = _widen(snapshot, lambda count: scan.top(count, search.within), search, limit) or []
    return Results(
        make_hits(snapshot, groups, probe), method, snapshot.metric_version, likes, unlikes, snapshot, groups
    )


def _widen(snapshot: Snapshot, rank: Callable[[int], Ranking | None], search: Search, limit: int) -> Groups | None:
    """Rank more and more tiles until they make enough groups."""
    count = limit if search.group == "tile" else 4 * limit
    while ranking := rank(count):
        groups = group_rows(snapshot, ranking, search.group, limit)
        if (
            len(groups) == limit
            or len(ranking.rows) < count
            or (search.group == "scene" and len(groups) == snapshot.scene_count)
        ):
            return groups
        count *= 5
    return None


def _without_own_scenes(snapshot: Snapshot, examples: Iterable[Resolved], mask: np.ndarray | None) -> np.ndarray:
    """Leave out the examples' scenes. A patch cut from a scene is known by its place and date."""
    if mask is None:
        mask = np.ones(len(snapshot), bool) if snapshot.alive is None else snapshot.alive.copy()
    for example in examples:
        tile = example.tile[0]
        if example.row is not None:
            serials = {int(tile["scene"])}
        else:
            serials = {scene.serial for scene in snapshot.find_scenes("source = ?", example.source)}
            if example.date and np.isfinite(tile["lon"]):
                from imgret.geo.areas import circle

                there = Filter(circle(float(tile["lon"]), float(tile["lat"]), 0), example.date, example.date).rows(
                    snapshot
                )
                serials |= set(snapshot.tiles(there)["scene"].tolist())
        for serial in serials:
            mask[snapshot.rows_of(serial)] = False
    return mask
