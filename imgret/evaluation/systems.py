"""The systems that an evaluation can score."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.evaluation.items import Items
from imgret.evaluation.queries import Query
from imgret.evaluation.statistics import SEED
from imgret.labels.trec import read_run
from imgret.options.distance import DistanceOptions, parse_weights
from imgret.search.distance import Distance
from imgret.search.rankers import sought
from imgret.search.resolving import resolve

# For each query in turn, a system gives each item's distance, in an array that may be overwritten.
System = Callable[[Items, Sequence[Query]], Iterator[np.ndarray]]

# What results call the archive's own system and the two baselines.
IMGRET = "imgret"
# Matches are scored beside the search for whole tiles.
TILES = "whole tiles"
CHANCE = "chance"
HOT_PIXELS = "hot-pixel count"
BASELINES = (CHANCE, HOT_PIXELS)

# How many distances are computed at once, which bounds the memory: 8 MB of float32.
BATCH_DISTANCES = 2_000_000
# Less than one hot pixel, so that it reorders only equal counts.
_JITTER = 0.5


def by_vectors(distance: Distance) -> System:
    """The archive's own search, by an exact scan."""

    def distances(items: Items, queries: Sequence[Query]) -> Iterator[np.ndarray]:
        vectors = distance.prepared(items.vectors)
        batch_size = max(1, BATCH_DISTANCES // len(items.rows))
        for start in range(0, len(queries), batch_size):
            batch = queries[start : start + batch_size]
            examples = distance.prepared(sought(np.array([query.vector for query in batch])))
            yield from items.least(distance.between(examples, vectors))

    return distances


def by_hot_pixels(items: Items, queries: Sequence[Query]) -> Iterator[np.ndarray]:
    """The hottest first, whatever the query. Its many ties are shuffled, not to handicap it."""
    hottest_first = items.least(-items.tiles["hot_pixels"].astype(float))
    jitter = _JITTER * np.random.default_rng(SEED).random(len(items))
    distances = hottest_first + jitter
    return (distances.copy() for _ in queries)


def by_run(path: Path) -> System:
    """A TREC run over the archive's items. A distance is minus the score."""
    run = read_run(path)

    def distances(items: Items, queries: Sequence[Query]) -> Iterator[np.ndarray]:
        numbers = {item_id: item for item, item_id in enumerate(items.ids)}
        for query in queries:
            by_item = np.full(len(items), np.inf)
            for item_id, score in run.get(query.id, {}).items():
                if item_id not in numbers:
                    raise InputError(
                        f"{path} ranks {item_id}, which is no {items.level} of the archive. "
                        "See the ids with --write-qrels."
                    )
                by_item[numbers[item_id]] = -score
            yield by_item

    return distances


class ByArchive:
    """The search of another archive of the same scenes, with other features or tiles."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._snapshot = Snapshot.open(folder)
        self._snapshot.require_tiles()

    def __call__(self, items: Items, queries: Sequence[Query]) -> Iterator[np.ndarray]:
        own_queries = [
            replace(query, vector=resolve(query.example, self._snapshot).vectors[0])
            for query in queries
        ]
        own_items = self._same_scenes(items) if items.level == "scene" else self._same_tiles(items)
        return by_vectors(Distance())(own_items, own_queries)

    def _same_scenes(self, items: Items) -> Items:
        serials = {scene.key: scene.serial for scene in self._snapshot.scenes}
        rows = []
        for scene in items.scenes:
            if scene.key not in serials:
                raise self._lacks(scene.key)
            rows.append(self._snapshot.rows_of(serials[scene.key]))
        return Items(
            snapshot=self._snapshot,
            level=items.level,
            rows=np.concatenate(rows),
            starts=np.cumsum([0, *map(len, rows)]),
        )

    def _same_tiles(self, items: Items) -> Items:
        wanted = items.snapshot.settings
        own = self._snapshot.settings
        if wanted.tile_size != own.tile_size or wanted.resolution != own.resolution:
            raise self._lacks("the same tiles")
        rows = []
        for tile_id in items.snapshot.tile_ids(items.rows):
            if tile_id not in self._row_of_tile:
                raise self._lacks(tile_id)
            rows.append(self._row_of_tile[tile_id])
        return Items(
            snapshot=self._snapshot, level=items.level, rows=np.array(rows), starts=items.starts
        )

    @cached_property
    def _row_of_tile(self) -> dict[str, int]:
        rows = self._snapshot.live_rows()
        return dict(zip(self._snapshot.tile_ids(rows), rows.tolist(), strict=True))

    def _lacks(self, what: str) -> InputError:
        return InputError(
            f"{self._folder} lacks {what}. Ingest the same scenes into both, or use --level scene."
        )


def rival(text: str) -> System:
    """The system that `--compare` names: an archive, a TREC run file, or settings."""
    path = Path(text)
    if path.is_dir():
        return ByArchive(path)
    if path.exists():
        return by_run(path)
    if "=" not in text:
        raise InputError(
            f"--compare {text} is no archive, run file or setting. "
            "Settings look like metric=cosine or heat=0."
        )
    return by_vectors(_parse_distance(text))


def _parse_distance(text: str) -> Distance:
    """Settings such as "metric=cosine" and "heat=0,look=1"."""
    settings = [part.strip() for part in text.split(",")]
    metrics = [part.removeprefix("metric=") for part in settings if part.startswith("metric=")]
    metric = metrics[0] if metrics else "euclidean"
    weights = parse_weights(part for part in settings if not part.startswith("metric="))
    checked = DistanceOptions(metric=metric, weight=weights)
    return Distance(checked.metric, checked.weight)
