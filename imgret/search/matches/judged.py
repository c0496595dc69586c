"""The examples and counter-examples of a search, as windows of its shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from imgret.archive.snapshot import Snapshot
from imgret.features.cells import CELL, CENTRE
from imgret.search.matches.atlas import NO_TILE, atlas_of
from imgret.search.matches.examples import Thing
from imgret.search.matches.peaks import AT_EXAMPLE, Matches, same_things, side_by_side
from imgret.search.matches.shapes import Shape, centred, overlap, placed
from imgret.search.matches.space import Space
from imgret.search.matches.views import side_for
from imgret.search.matches.windows import stored_window

# All the views of a query's examples have about so many pixels: 0.25 s of the network.
VIEW_PIXELS = 2_000_000
# A box is that of one of a shape's turns if their sides agree within so many pixels.
_SAME_SIDE = 2


@dataclass(frozen=True, eq=False)
class Judged:
    """Some things, the examples first. Each has a window for every slant at which it was seen.

    Attributes:
        is_right: For each thing, as are `outlines` and `serials`.
        serials: Of the archive's scenes that they lie in, or 0.
        values: For each window, as is `owners`, the thing that it shows.
    """

    is_right: np.ndarray
    outlines: np.ndarray
    serials: np.ndarray
    values: np.ndarray
    owners: np.ndarray

    @classmethod
    def of(
        cls,
        like: Sequence[Thing],
        unlike: Sequence[Thing],
        shape: Shape,
        space: Space,
        snapshot: Snapshot,
    ) -> "Judged":
        things = [*like, *unlike]
        pixels = sum(side_for(centred(one.outline)) ** 2 for one in things if one.patch)
        views = max(1, VIEW_PIXELS // max(pixels, 1))
        windows = [
            one.patch.windows(snapshot.settings, views) if one.patch else [] for one in things
        ]
        serials = np.array([one.scene.serial if one.scene else 0 for one in things])
        outlines = np.array([one.outline for one in things], object)
        seen = [slants[0] for slants in windows[: len(like)] if slants]
        wanted = space.vectors(np.array(seen)).mean(0) if seen else np.zeros(len(space.centre))
        for position, thing in enumerate(things):
            if thing.patch and thing.scene and not thing.patch.is_spoilt:
                # Stored cells bear a trace of the tiles' edges, which the pixels alone do not show.
                windows[position].append(stored_window(snapshot, thing.scene.serial, thing.outline))
            elif not thing.patch:
                # The search showed the turn that was most like the examples.
                turns = _turns_of_mark(thing.outline, shape) if thing.is_mark else [thing.outline]
                values = np.array(
                    [stored_window(snapshot, serials[position], one) for one in turns]
                )
                best = int(np.argmax(space.vectors(values) @ wanted))
                outlines[position], windows[position] = turns[best], [values[best]]
        return cls(
            is_right=np.arange(len(things)) < len(like),
            outlines=outlines,
            serials=serials,
            values=np.concatenate(windows, dtype=np.float32),
            owners=np.repeat(np.arange(len(things)), [len(slants) for slants in windows]),
        )

    @property
    def is_upright(self) -> np.ndarray:
        """Which windows show their things as they are."""
        return np.diff(self.owners, prepend=-1) > 0

    def shown_by(self, matches: Matches, shape: Shape) -> np.ndarray:
        """Which matches show a thing that has been judged."""
        is_shown = np.zeros(len(matches), bool)
        near = np.flatnonzero(np.isin(matches.serials, self.serials))
        outlines = side_by_side(self.outlines, self.serials)
        is_shown[near[same_things(matches[near].side_by_side(shape), outlines)[0]]] = True
        return is_shown

    def as_matches(self, shape: Shape, snapshot: Snapshot) -> Matches:
        """The examples that lie in the archive, each in the turn that fits it best."""
        own = self.is_right & (self.serials > 0)
        outlines, serials = self.outlines[own], self.serials[own]
        middles = shapely.bounds(outlines).reshape(-1, 2, 2).mean(1)
        cols, rows = np.rint((middles - CENTRE) / CELL).astype(int).T
        atlas = atlas_of(snapshot)
        tiles = atlas.locate(serials, rows, cols)[0]
        turns = overlap(placed(outlines, -middles)[:, None], shape.turns).argmax(1)
        matches = Matches(serials, tiles, middles, turns, np.full(len(tiles), AT_EXAMPLE))
        return matches[tiles != NO_TILE]


def _turns_of_mark(outline: Any, shape: Shape) -> list[Any]:
    """The turns that have an earlier match's box, or else its own outline."""
    gaps = np.abs(shapely.bounds(shape.turns) - centred(outline).bounds).max(1)
    turns = shape.turns[gaps < _SAME_SIDE]
    middle = np.array(outline.envelope.centroid.coords)
    return list(placed(turns, middle.repeat(len(turns), 0))) or [outline]
