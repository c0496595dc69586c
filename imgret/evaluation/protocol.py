"""Queries, and what each is not allowed to find."""

import datetime
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.errors import ImgretError, InputError
from imgret.evaluation.items import Items
from imgret.geo.sphere import on_sphere
from imgret.io.files import PathLike
from imgret.io.tables import read_rows
from imgret.io.text import folded
from imgret.labels.annotations import ALIASES
from imgret.metric.model import LOOK
from imgret.search.examples import most_distinctive
from imgret.search.resolving import resolve

_QUERY_ALIASES = ALIASES | {"like": "example", "query_id": "query", "qid": "query", "id": "query", "name": "query"}


@dataclass(frozen=True, eq=False)
class Query:
    """`example` is how a user would give it. It is made of the archive's `rows`, and `row` stands for it."""

    id: str
    label: str
    example: str
    vector: np.ndarray
    tile: np.void
    rows: np.ndarray
    row: int | None
    day: str | None
    item: int | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    group: str = ""


def item_queries(items: Items, label: str, chosen: Sequence[int], prefix: str = "") -> list[Query]:
    queries, scenes = [], items.snapshot.scenes_of(items.serials[list(chosen)].tolist())
    for item, scene in zip(chosen, scenes, strict=True):
        start, stop = items.starts[item : item + 2].tolist()
        # A cold object is shown by its most central tile, which comes first.
        if stop - start > 1 and (item >= len(items.objects) or items.tiles["hot_pixels"][start:stop].any()):
            start += most_distinctive(items.tiles[start:stop], items.vectors[start:stop, LOOK])
        example = scene.key if items.level == "scene" else items.ids[item].partition("#")[0]
        tile, row = items.tiles[start], int(items.rows[start])
        queries.append(
            Query(
                prefix + items.ids[item],
                label,
                example,
                items.vectors[start],
                tile,
                items.rows_of(item),
                row,
                scene.date,
                item,
            )
        )
    return queries


def example_query(example: str, snapshot: Snapshot, name: str, label: str, attributes: Mapping[str, str]) -> Query:
    """An example cut from one of the archive's scenes is not allowed to find that scene."""
    found = resolve(example, snapshot)
    if found.row is not None:
        day, rows = snapshot.scene(int(found.tile["scene"][0])).date, np.array([found.row])
    else:
        scene = snapshot.scene_from(found.source)
        day, rows = str(found.date) if found.date else None, snapshot.rows_of(scene.serial if scene else -1)
    return Query(name, label, example, found.vector, found.tile[0], rows, found.row, day, attributes=attributes)


def file_queries(path: PathLike, snapshot: Snapshot, label: str | None) -> list[Query]:
    """A CSV file with an `example` (or `scene`, or `tile`) a line, and optionally its `query` id, `label` and site."""
    queries = []
    for line in read_rows(path, ["example", "scene", "tile"], _QUERY_ALIASES):
        example = line.cells.get("example") or line.cells.get("tile") or line.cells.get("scene")
        if not example:
            raise line.error("it has no example. Fill one in.")
        beside = Path(path).parent / example.replace("\\", "/")
        given = str(beside) if Path(str(beside).rpartition("@")[0] or beside).exists() else example
        try:
            queries.append(
                example_query(
                    given,
                    snapshot,
                    line.cells.get("query", example),
                    folded(line.cells.get("label") or label or ""),
                    line.cells,
                )
            )
        except ImgretError as error:
            raise line.error(error) from error
    if not queries or len({query.id for query in queries}) < len(queries):
        raise InputError(
            f"{path} must list at least one query, and none twice. Give each an id in a column named query."
        )
    return queries


@dataclass(frozen=True, eq=False)
class Task:
    """The queries of one label. `grades` is 0 for irrelevant items and NaN for those left out as unjudged."""

    items: Items
    grades: np.ndarray
    queries: Sequence[Query]
    barriers: "Barriers"

    @cached_property
    def relevant(self) -> np.ndarray:
        return np.flatnonzero(self.grades > 0)

    @cached_property
    def skipped(self) -> np.ndarray:
        return np.flatnonzero(np.isnan(self.grades))

    def barred(self, query: Query) -> np.ndarray:
        """The items that this query's ranking leaves out."""
        return np.concatenate([self.skipped, self.barriers.around(query)])


@dataclass(frozen=True, eq=False)
class Barriers:
    """A query never finds what shares its pixels; optionally, nothing of its own group, time or region either."""

    items: Items
    groups: Sequence[str]
    hold_out: bool = False
    days: float | None = None
    km: float | None = None

    def grouped(self, query: Query, column: str) -> Query:
        own = self.items.holding(query.rows[:1]).tolist() if query.item is None else [query.item]
        told = self._spelling.get(folded(query.attributes.get(column, "")), query.attributes.get(column))
        group = told or (self.groups[own[0]] if own else "")
        if self.hold_out and not group:
            drawn = [
                matches[0].annotation.where
                for matches in self.items.objects[query.item or 0 :][:1]
                if query.item is not None
            ]
            raise InputError(
                f"{drawn[0] if drawn else query.id} has no {column}, "
                "so nothing can be held out for it. Fill that column in."
            )
        return replace(query, group=group or query.id)

    def around(self, query: Query) -> np.ndarray:
        barred = [self._overlapping(query)]
        if self.hold_out:
            barred.append(self._members.get(query.group, barred[0]))
        if self.days is not None:
            if not query.day:
                raise InputError(
                    f"The query {query.id} has no date, so --hold-out-days cannot apply. Drop that option."
                )
            barred.append(np.flatnonzero(np.abs(self._item_days - _ordinal(query.day)) <= self.days))
        if self.km is not None:
            if not np.isfinite(query.tile["lon"]):
                raise InputError(f"The query {query.id} has no place, so --hold-out-km cannot apply. Drop that option.")
            chord = np.linalg.norm(self._centres - on_sphere(query.tile["lon"], query.tile["lat"]), axis=1)
            barred.append(np.flatnonzero(self.items.least(np.nan_to_num(chord, nan=np.inf)) <= 1000 * self.km))
        return np.concatenate(barred)

    def _overlapping(self, query: Query) -> np.ndarray:
        items, snapshot = self.items, self.items.snapshot
        if query.item is not None and (items.level == "scene" or snapshot.settings.chips):
            near = np.array([query.item]) if items.level != "object" else items.holding(query.rows)
        elif len(query.rows):
            own = snapshot.tiles(query.rows)
            rows = snapshot.rows_of(int(own["scene"][0]))
            others, size = snapshot.tiles(rows), snapshot.settings.tile_size
            shared = (np.abs(others["row"][:, None] - own["row"]) < size) & (
                np.abs(others["col"][:, None] - own["col"]) < size
            )
            near = items.holding(rows[shared.any(1)])
        else:
            near = np.empty(0, int)
        if query.day and np.isfinite(query.tile["corners"]).all():
            # The same ground on the same day, in another scene.
            corners = on_sphere(*query.tile["corners"].T)
            at = self._by_day.get(query.day, near[:0])
            at = at[items.tiles["scene"][at] != query.tile["scene"]]
            close = np.linalg.norm(self._centres[at] - corners.mean(0), axis=1) < 0.99 * np.linalg.norm(
                corners[0] - corners[1]
            )
            near = np.concatenate([near, items.holding(items.rows[at[close]])])
        return near

    @cached_property
    def _spelling(self) -> dict[str, str]:
        return {folded(group): group for group in self._members}

    @cached_property
    def _members(self) -> dict[str, np.ndarray]:
        return _positions(self.groups)

    @cached_property
    def _by_day(self) -> dict[str, np.ndarray]:
        return _positions([scene.date for scene in self.items.snapshot.scenes_of(self.items.tiles["scene"].tolist())])

    @cached_property
    def _item_days(self) -> np.ndarray:
        return np.array(
            [_ordinal(s.date) if s.date else np.nan for s in self.items.snapshot.scenes_of(self.items.serials.tolist())]
        )

    @cached_property
    def _centres(self) -> np.ndarray:
        return on_sphere(self.items.tiles["lon"], self.items.tiles["lat"])


def _positions(values: Sequence[Any]) -> dict[str, np.ndarray]:
    positions = defaultdict(list)
    for index, value in enumerate(values):
        positions[value].append(index)
    return {value: np.array(found) for value, found in positions.items() if value}


def _ordinal(day: str) -> int:
    return datetime.date.fromisoformat(day).toordinal()
