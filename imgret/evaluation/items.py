"""What gets ranked: tiles, scenes or annotated objects."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.evaluation.matching import Marking

# The markings that show one thing in one scene.
AnnotatedObject = tuple[Marking, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Items:
    """Items numbered from 0. Each holds one tile or more, and ranks as the nearest of them.

    A *position* is an index into `rows`, `tiles` and `vectors`.

    Attributes:
        snapshot: The archive.
        level: "tile", "scene" or "object".
        rows: The archive's rows, item after item. Objects may share a tile, which then recurs.
        starts: Item i holds the positions from `starts[i]` up to `starts[i + 1]`.
        objects: At object level, the first items. Each tile outside them is an item of its own.
    """

    snapshot: Snapshot
    level: str
    rows: np.ndarray
    starts: np.ndarray
    objects: tuple[AnnotatedObject, ...] = ()

    @classmethod
    def at_level(cls, snapshot: Snapshot, level: str, relevant: Sequence[Marking] = ()) -> "Items":
        """All of an archive as items. At object level, the `relevant` markings are the objects."""
        rows = snapshot.live_rows()
        if level == "scene":
            _, first_of_scene = np.unique(snapshot.column("scene")[rows], return_index=True)
            starts = np.append(first_of_scene, len(rows))
            return cls(snapshot=snapshot, level=level, rows=rows, starts=starts)

        objects = _as_objects(relevant) if level == "object" else ()
        object_rows = [_rows_marked(markings) for markings in objects]
        in_objects = np.concatenate([rows[:0], *object_rows])
        lone_rows = np.setdiff1d(rows, in_objects)
        sizes = [len(own) for own in object_rows] + [1] * len(lone_rows)
        return cls(
            snapshot=snapshot,
            level=level,
            rows=np.concatenate([in_objects, lone_rows]),
            starts=np.cumsum([0, *sizes]),
            objects=objects,
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def tiles(self) -> np.ndarray:
        """The tile record at each position."""
        return self.snapshot.tiles(self.rows)

    @cached_property
    def vectors(self) -> np.ndarray:
        """The vector at each position."""
        return self.snapshot.vectors(self.rows)

    @cached_property
    def serials(self) -> np.ndarray:
        """The serial of each item's scene."""
        return self.tiles["scene"][self.starts[:-1]]

    @cached_property
    def lone_serials(self) -> np.ndarray:
        """Those of the items that follow the objects. They ascend."""
        return np.ascontiguousarray(self.serials[len(self.objects) :])

    @cached_property
    def scenes(self) -> list[SceneRecord]:
        """Each item's scene."""
        return self.snapshot.scenes_of(self.serials.tolist())

    @cached_property
    def ids(self) -> list[str]:
        """What results and TREC files call each item.

        A scene goes by its name, or its key if names clash. An object is "TILE#NUMBER".
        """
        if self.level == "scene":
            uses = Counter(scene.name for scene in self.scenes)
            return [scene.name if uses[scene.name] == 1 else scene.key for scene in self.scenes]
        tile_ids = self.snapshot.tile_ids(self.rows[self.starts[:-1]])
        return [
            f"{tile_id}#{item + 1}" if self.is_object(item) else tile_id
            for item, tile_id in enumerate(tile_ids)
        ]

    def is_object(self, item: int) -> bool:
        return item < len(self.objects)

    def positions_of(self, item: int) -> slice:
        return slice(*self.starts[item : item + 2].tolist())

    def least(self, by_position: np.ndarray) -> np.ndarray:
        """Each item's least value, given one for each position along the last axis.

        Where every item is one tile, this is the given array itself, not a copy.
        """
        if len(self) == len(self.rows):
            return by_position
        return np.minimum.reduceat(by_position, self.starts[:-1], axis=-1)

    def nearest_position(self, item: int, by_position: np.ndarray) -> int:
        """The position of the item's tile that has the least distance."""
        own = self.positions_of(item)
        return int(own.start + by_position[own].argmin())

    def holding(self, rows: np.ndarray) -> np.ndarray:
        """The items that hold any of these rows of the archive, in ascending order."""
        sorted_rows, owners = self._owners_by_row
        starts = sorted_rows.searchsorted(rows, "left").tolist()
        stops = sorted_rows.searchsorted(rows, "right").tolist()
        found: set[int] = set()
        for start, stop in zip(starts, stops, strict=True):
            found.update(owners[start:stop].tolist())
        return np.array(sorted(found), int)

    def marked_by(self, marking: Marking) -> np.ndarray:
        """The items that a marking grades: its own object, else the other items with its tiles."""
        if marking in self._object_of:
            return np.array([self._object_of[marking]])
        # A marking lies in one scene, so one row is enough to find that.
        rows = marking.rows[:1] if self.level == "scene" else marking.rows
        held = self.holding(rows)
        return held[held >= len(self.objects)]

    @cached_property
    def _owners_by_row(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows in ascending order, and the item of each."""
        owners = np.arange(len(self)).repeat(np.diff(self.starts))
        order = np.argsort(self.rows, kind="stable")
        return self.rows[order], owners[order]

    @cached_property
    def _object_of(self) -> dict[Marking, int]:
        return {marking: item for item, own in enumerate(self.objects) for marking in own}


def _rows_marked(markings: AnnotatedObject) -> np.ndarray:
    """Each row once, in the markings' own order, so that the most central stays first."""
    rows = [row for marking in markings for row in marking.rows.tolist()]
    return np.array(list(dict.fromkeys(rows)))


def _as_objects(markings: Sequence[Marking]) -> tuple[AnnotatedObject, ...]:
    by_scene: dict[int, list[list[Marking]]] = defaultdict(list)
    for marking in markings:
        objects = by_scene[marking.serial]
        for known in objects:
            if _shows_the_same(marking, known):
                known.append(marking)
                break
        else:
            objects.append([marking])
    return tuple(tuple(known) for objects in by_scene.values() for known in objects)


def _shows_the_same(marking: Marking, known: Sequence[Marking]) -> bool:
    """Equal shapes are one object, and so are those that two assessors drew over each other."""
    first = known[0]
    if marking.shape is None or first.shape is None:
        return np.array_equal(marking.rows, first.rows)
    if marking.shape.equals(first.shape):
        return True
    new_assessor = all(marking.annotation.assessor != other.annotation.assessor for other in known)
    return new_assessor and marking.shape.intersects(first.shape)
