"""The lines of an answer: tiles, scenes, events or matches, with the figures that they show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.search.events import Event
from imgret.search.figures import Columns, of_tiles


@dataclass(frozen=True, eq=False)
class Lines:
    """Each attribute but `group` has an entry for each line.

    Attributes:
        group: What a line stands for: "tile", "scene", "event" or "match".
        tiles: The rows of an event's tiles, or of just the one that shows a line. That comes first.
        events: The hot event that a line is, if it is one.
        vectors: What each line is ranked by, if that is not just its tile's vector.
        outlines: Of matches, as polygons in their scenes' pixels. Their figures hold a distance.
    """

    group: str
    tiles: Sequence[list[int]]
    events: Sequence[Event | None]
    figures: Columns
    vectors: np.ndarray | None = None
    outlines: np.ndarray | None = None

    @classmethod
    def of_tiles(cls, snapshot: Snapshot, rows: np.ndarray) -> "Lines":
        tiles = [[row] for row in rows.tolist()]
        return cls("tile", tiles, [None] * len(rows), of_tiles(snapshot.tiles(rows)))

    def __len__(self) -> int:
        return len(self.tiles)

    def __getitem__(self, index: slice | np.ndarray) -> "Lines":
        chosen = np.arange(len(self))[index].tolist()
        return Lines(
            group=self.group,
            tiles=[self.tiles[line] for line in chosen],
            events=[self.events[line] for line in chosen],
            figures={name: values[index] for name, values in self.figures.items()},
            vectors=None if self.vectors is None else self.vectors[index],
            outlines=None if self.outlines is None else self.outlines[index],
        )

    @property
    def rows(self) -> np.ndarray:
        """The row of the tile that shows each line."""
        return np.array([tiles[0] for tiles in self.tiles], int)
