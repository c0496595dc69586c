"""The rankers that an evaluation can score. Each gives, for each query of a task, a distance for each item."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.evaluation.items import Items
from imgret.evaluation.protocol import Query
from imgret.labels.trec import read_run
from imgret.options.distance import check_distance, parse_weights
from imgret.search.distance import Distance
from imgret.search.resolving import resolve

System = Callable[[Items, Sequence[Query]], Iterator[np.ndarray]]

BATCH_DISTANCES = 2_000_000


def by_vectors(yardstick: Distance) -> System:
    def distances(items: Items, queries: Sequence[Query]) -> Iterator[np.ndarray]:
        vectors, size = yardstick.prepared(items.vectors), max(1, BATCH_DISTANCES // len(items.rows))
        for start in range(0, len(queries), size):
            examples = yardstick.prepared(np.array([query.vector for query in queries[start : start + size]]))
            yield from items.least(yardstick.between(examples, vectors))

    return distances


def by_hot_pixels(items: Items, queries: Sequence[Query]) -> Iterator[np.ndarray]:
    """The hottest first, whatever the query. Its many ties are shuffled, so that it is not handicapped."""
    distances = items.least(-items.tiles["hot_pixels"].astype(float)) + np.random.default_rng(0).random(len(items)) / 2
    return (distances.copy() for _ in queries)


def by_run(path: Path) -> System:
    run = read_run(path)

    def distances(items: Items, queries: Sequence[Query]) -> Iterator[np.ndarray]:
        position = {name: index for index, name in enumerate(items.ids)}
        for query in queries:
            row = np.full(len(items), np.inf)
            for name, score in run.get(query.id, {}).items():
                if name not in position:
                    raise InputError(
                        f"{path} ranks {name}, which is no {items.level} of the archive. "
                        "See the ids with --write-qrels."
                    )
                row[position[name]] = -score
            yield row

    return distances


def by_archive(folder: Path) -> System:
    """Another archive of the same scenes, with other features or tiles."""
    other = Snapshot.open(folder)
    other.require_tiles()
    rows = other.live_rows()
    by_tile = dict(zip(other.tile_ids(rows), rows.tolist(), strict=True))
    by_key = {scene.key: scene.serial for scene in other.scenes}

    def counterpart(items: Items) -> Items:
        ours, theirs = items.snapshot.settings, other.settings
        try:
            if items.level == "scene":
                members = [
                    other.rows_of(by_key[scene.key]) for scene in items.snapshot.scenes_of(items.serials.tolist())
                ]
                return Items(other, items.level, np.concatenate(members), np.cumsum([0, *map(len, members)]))
            if (ours.tile_size, ours.resolution) != (theirs.tile_size, theirs.resolution):
                raise KeyError("the same tiles")
            return Items(
                other,
                items.level,
                np.array([by_tile[name] for name in items.snapshot.tile_ids(items.rows)]),
                items.starts,
            )
        except KeyError as error:
            raise InputError(
                f"{folder} lacks {error.args[0]}. Ingest the same scenes into both, or use --level scene."
            ) from None

    def distances(items: Items, queries: Sequence[Query]) -> Iterator[np.ndarray]:
        moved = [replace(query, vector=resolve(query.example, other).vector) for query in queries]
        return by_vectors(Distance())(counterpart(items), moved)

    return distances


def rival(text: str) -> System:
    """An archive, a TREC run file, or settings such as "metric=cosine" and "heat=0,look=1"."""
    if Path(text).exists():
        return by_archive(Path(text)) if Path(text).is_dir() else by_run(Path(text))
    if "=" not in text:
        raise InputError(
            f"--compare {text} is no archive, run file or setting. Settings look like metric=cosine or heat=0."
        )
    parts = [part.strip() for part in text.split(",")]
    metric = next((part.removeprefix("metric=") for part in parts if part.startswith("metric=")), "euclidean")
    weights = parse_weights(part for part in parts if not part.startswith("metric="))
    check_distance(metric, weights)
    return by_vectors(Distance(metric, weights))
