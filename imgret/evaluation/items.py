"""What gets ranked (tiles, scenes or annotated objects), and how each assessor graded it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.evaluation.matching import Match
from imgret.io.text import folded
from imgret.search.filters import SCENE_FIELDS, scene_values

LEVELS = ("tile", "scene", "object")


@dataclass(frozen=True, eq=False)
class Items:
    """Item i holds `rows[starts[i]:starts[i + 1]]`, and ranks as the nearest of them. Objects come first."""

    snapshot: Snapshot
    level: str
    rows: np.ndarray
    starts: np.ndarray
    objects: tuple[tuple[Match, ...], ...] = ()

    @classmethod
    def at_level(cls, snapshot: Snapshot, level: str, relevant: Sequence[Match] = ()) -> "Items":
        rows = snapshot.live_rows()
        if level == "scene":
            starts = np.unique(snapshot.column("scene")[rows], return_index=True)[1]
            return cls(snapshot, level, rows, np.append(starts, len(rows)))
        objects = _objects(relevant) if level == "object" else ()
        members = [
            np.array(list(dict.fromkeys(row for match in group for row in match.rows.tolist()))) for group in objects
        ]
        rest = np.setdiff1d(rows, np.concatenate([rows[:0], *members]))
        sizes = np.concatenate([[0], [len(group) for group in members], np.ones(len(rest))]).astype(int)
        return cls(snapshot, level, np.concatenate([*members, rest]), sizes.cumsum(), objects)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def rows_of(self, item: int) -> np.ndarray:
        return self.rows[self.starts[item] : self.starts[item + 1]]

    def least(self, by_row: np.ndarray) -> np.ndarray:
        """Each item's least value, given one for each of `rows` along the last axis."""
        return by_row if len(self) == len(self.rows) else np.minimum.reduceat(by_row, self.starts[:-1], -1)

    @cached_property
    def tiles(self) -> np.ndarray:
        return self.snapshot.tiles(self.rows)

    @cached_property
    def vectors(self) -> np.ndarray:
        return self.snapshot.vectors(self.rows)

    @cached_property
    def serials(self) -> np.ndarray:
        return self.tiles["scene"][self.starts[:-1]]

    @cached_property
    def _by_row(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.rows, kind="stable")
        return self.rows[order], np.arange(len(self)).repeat(np.diff(self.starts))[order]

    def holding(self, rows: np.ndarray) -> np.ndarray:
        """The items that hold any of these rows."""
        known, owners = self._by_row
        spans = zip(known.searchsorted(rows).tolist(), known.searchsorted(rows, "right").tolist(), strict=True)
        return np.array(sorted({owner for start, stop in spans for owner in owners[start:stop].tolist()}), int)

    @cached_property
    def ids(self) -> list[str]:
        if self.level == "scene":
            scenes = self.snapshot.scenes_of(self.serials.tolist())
            counts = Counter(scene.name for scene in scenes)
            return [scene.name if counts[scene.name] == 1 else scene.key for scene in scenes]
        ids = self.snapshot.tile_ids(self.rows[self.starts[:-1]])
        return [f"{name}#{number + 1}" if number < len(self.objects) else name for number, name in enumerate(ids)]

    @cached_property
    def _object_of(self) -> dict[Match, int]:
        return {match: item for item, group in enumerate(self.objects) for match in group}

    def of_match(self, match: Match) -> np.ndarray:
        if match in self._object_of:
            return np.array([self._object_of[match]])
        held = self.holding(match.rows[:1] if self.level == "scene" else match.rows)
        return held[held >= len(self.objects)]

    def values(self, column: str, matches: Sequence[Match]) -> list[str | None] | None:
        """Each item's value: its own annotation's, else its scene's. None if nothing has that column."""
        by_scene: dict[int, str | None] = {}
        if column in SCENE_FIELDS or column in self.snapshot.attributes:
            by_scene = dict(
                zip((scene.serial for scene in self.snapshot.scenes), scene_values(self.snapshot, column), strict=True)
            )
        # A scene's own name and date are the archive's to give, however a table spells them.
        known = column in SCENE_FIELDS and all(by_scene.values())
        told = [
            (match, match.annotation.attributes[column])
            for match in matches
            if column in match.annotation.attributes and not known
        ]
        if not told and not any(by_scene.values()):
            return None
        spelling = {folded(value): value for _, value in reversed(told)}
        in_scene = defaultdict(set)
        for match, value in told:
            in_scene[match.serial].add(spelling[folded(value)])
        by_scene |= {serial: values.pop() for serial, values in in_scene.items() if len(values) == 1}
        result = [by_scene.get(serial) for serial in self.serials.tolist()]
        for match, value in told:
            for item in self.of_match(match):
                result[item] = spelling[folded(value)]
        return result


def _objects(matches: Sequence[Match]) -> tuple[tuple[Match, ...], ...]:
    """Shapes that different assessors drew over each other are one object."""
    by_scene: dict[int, list[list[Match]]] = defaultdict(list)
    for match in matches:
        for group in by_scene[match.serial]:
            other_assessor = all(match.annotation.assessor != known.annotation.assessor for known in group)
            if match.shape is None or group[0].shape is None:
                same = np.array_equal(match.rows, group[0].rows)
            else:
                same = match.shape.equals(group[0].shape) or (other_assessor and match.shape.intersects(group[0].shape))
            if same:
                group.append(match)
                break
        else:
            by_scene[match.serial].append([match])
    return tuple(tuple(group) for groups in by_scene.values() for group in groups)


def judged_by(items: Items, matches: Sequence[Match]) -> dict[str, np.ndarray]:
    """What each assessor has looked at. Whoever drew a shape in a scene has looked at all of that scene."""
    judged: dict[str, np.ndarray] = {}
    for assessor in sorted({match.annotation.assessor for match in matches}):
        own = [match for match in matches if match.annotation.assessor == assessor]
        judged[assessor] = np.isin(items.serials, [match.serial for match in own if match.kind != "tile"])
        judged[assessor][items.holding(np.array([match.rows[0] for match in own if match.kind == "tile"], int))] = True
    return judged


def grades_by(items: Items, matches: Sequence[Match], judged: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each assessor's grade of each item, given the matches of one label. NaN where they did not judge."""
    grades = {assessor: np.where(seen, 0.0, np.nan) for assessor, seen in judged.items()}
    for match in matches:
        own, held = grades[match.annotation.assessor], items.of_match(match)
        own[held] = np.fmax(own[held], match.annotation.grade)
    return grades


def majority(grades: Sequence[np.ndarray]) -> np.ndarray:
    """The median of those who judged. An even split takes the lower grade."""
    table = np.sort(np.stack(grades), 0)
    middle = np.maximum((~np.isnan(table)).sum(0) - 1, 0) // 2
    return table[middle, np.arange(table.shape[1])]
