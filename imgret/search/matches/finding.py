"""A search for matches: learn the thing, screen every tile, and look closely at the best."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.features.cells import AXES
from imgret.search.matches.atlas import Atlas, atlas_of
from imgret.search.matches.examples import Thing, stored_window, windows_of
from imgret.search.matches.model import Model
from imgret.search.matches.peaks import (
    Matches,
    peaks_of,
    same_things,
    side_by_side,
    without_duplicates,
)
from imgret.search.matches.screening import promise_of_tiles
from imgret.search.matches.shapes import ZONES, Shape
from imgret.search.matches.space import fit_space
from imgret.search.matches.windows import Windows
from imgret.search.odds import Odds
from imgret.search.regression import Evidence, Regression, as_distances

# A search looks closely at this many pixels of the most promising tiles: 4,000 of the usual size.
CLOSE_LOOK = 16_000_000
# The numbers below were found by tuning on half the scenes of NWPU VHR-10.
EXAMPLE_DOUBT = 0.1
COUNTER_EXAMPLE_DOUBT = 0.3
BACKGROUND_DOUBT = 1.0
# The best few matches of the examples are taken as further, doubtful examples: one picture of a
# thing says little of how others of its kind vary.
ADOPTED = 8
ADOPTED_DOUBT = 0.5
# A match counts in full with this cosine to the examples' mean, and not at all with the first.
ADOPTED_COSINES = (0.2, 0.45)
# They are sought in this many pixels of the most promising tiles: a thousand of the usual size.
ADOPTION_PIXELS = 4_000_000
# The distance at which a match is as likely right as wrong, before any judgement says otherwise.
EVEN_DISTANCE = 0.38
# The scores of about so many windows are held at once: 30 MB.
PART_CELLS = 1 << 20


class Finder:
    """The search for one kind of thing in one snapshot."""

    def __init__(self, snapshot: Snapshot, like: Sequence[Thing], unlike: Sequence[Thing]) -> None:
        self._snapshot = snapshot
        self._things = [*like, *unlike]
        self.is_right = np.arange(len(self._things)) < len(like)
        drawn = [thing for thing in like if not thing.is_mark] or like
        self.shape = Shape.common_to([thing.outline for thing in drawn])
        self._windows = Windows(atlas_of(snapshot), self.shape)
        self._space, self._background = fit_space(self._windows, snapshot.live_rows())
        self._values = windows_of(self._things, self.shape, snapshot)
        self.judged = self._space.vectors(self._values)

    @cached_property
    def model(self) -> Model:
        return self._model(np.ones(len(self._things), bool), self._adopted)

    def most_promising(self, tiles: np.ndarray, pixels: float) -> np.ndarray:
        """Those of some tiles that make up so many pixels. A shape of many turns gets fewer."""
        count = int(pixels / self._windows.atlas.stride**2 / max(1, len(self.shape.turns) / 2)) + 1
        if count >= len(tiles):
            return tiles
        return tiles[np.argpartition(self._promise[tiles], -count)[-count:]]

    def peaks_in(self, tiles: np.ndarray, within: float | None = None) -> Matches:
        """The nearest first. Any that shows a counter-example is left out."""
        matches = peaks_in(self._snapshot, self.model, tiles, within)
        return matches[self.verdicts(matches) >= 0]

    def likeliest(self, within: float | None = None) -> Matches:
        """Those of one close look at the whole archive."""
        tiles = self.most_promising(self._snapshot.live_rows(), CLOSE_LOOK)
        return without_duplicates(self.peaks_in(tiles, within), self.shape)

    def verdicts(self, matches: Matches) -> np.ndarray:
        """1 for each that shows an example, -1 for a counter-example, and 0 for the rest."""
        verdicts = np.zeros(len(matches), int)
        placed = [position for position, thing in enumerate(self._things) if thing.scene]
        things = [self._things[position] for position in placed]
        serials = np.array([thing.scene.serial for thing in things if thing.scene], int)
        outlines = side_by_side(np.array([thing.outline for thing in things], object), serials)
        near = np.flatnonzero(np.isin(matches.serials, serials))
        shown, judged = same_things(matches[near].side_by_side(self.shape), outlines)
        is_right = self.is_right[placed][judged]
        verdicts[near[shown[~is_right]]] = -1
        verdicts[near[shown[is_right]]] = 1
        return verdicts

    def vectors(self, matches: Matches) -> np.ndarray:
        return self._space.vectors(self._values_of(matches))

    def odds(self) -> Odds:
        def held_out(is_used: np.ndarray) -> np.ndarray:
            regression = self._model(is_used, self._adopted).regression
            return as_distances(regression.predict(self.judged[~is_used]))

        return Odds(EVEN_DISTANCE).in_view_of(self.is_right, held_out)

    def _values_of(self, matches: Matches) -> np.ndarray:
        outlines = matches.outlines(self.shape)
        pairs = zip(matches.serials.tolist(), outlines, strict=True)
        values = [stored_window(self._snapshot, serial, outline) for serial, outline in pairs]
        return np.reshape(values, (-1, ZONES * AXES)).astype(np.float32)

    @cached_property
    def _promise(self) -> np.ndarray:
        """Of every tile."""
        direction = self._space.direction_of_cores(self._values[self.is_right])
        return promise_of_tiles(self._windows.atlas, direction, self.shape.thickness)

    @cached_property
    def _adopted(self) -> Evidence:
        """They come from the whole archive, so that no filter changes a distance."""
        nothing = Evidence(self.judged[:0], 1, ADOPTED_DOUBT)
        first_model = self._model(np.ones(len(self._things), bool), nothing)
        tiles = self.most_promising(self._snapshot.live_rows(), ADOPTION_PIXELS)
        matches = peaks_in(self._snapshot, first_model, tiles)[: ADOPTED + 2 * len(self._things)]
        vectors = self.vectors(matches[self.verdicts(matches) == 0][:ADOPTED])
        mean = self.judged[self.is_right].mean(0)
        targets = np.interp(vectors @ mean / np.linalg.norm(mean), ADOPTED_COSINES, (0, 1))
        return replace(nothing, vectors=vectors[targets > 0], target=targets[targets > 0])

    def _model(self, is_used: np.ndarray, adopted: Evidence) -> Model:
        judged = [
            Evidence(self.judged[is_used & self.is_right], 1, EXAMPLE_DOUBT),
            Evidence(self.judged[is_used & ~self.is_right], 0, COUNTER_EXAMPLE_DOUBT),
            adopted,
        ]
        regression = Regression.fit(judged, Evidence(self._background, 0, BACKGROUND_DOUBT))
        return Model(self.shape, self._space, regression)


def peaks_in(
    snapshot: Snapshot, model: Model, tiles: np.ndarray, within: float | None = None
) -> Matches:
    """Those whose middles lie in some tiles, the nearest first."""
    windows = Windows(atlas_of(snapshot), model.shape)
    found = []
    for part in _in_whole_scenes(np.sort(tiles), windows.atlas):
        peaks = peaks_of(model.score(windows.round_tiles(part)), model.shape)
        is_near = peaks.distances <= (np.inf if within is None else within)
        found.append(peaks[is_near & np.isin(peaks.tiles, part)])
    return Matches.joined(found)


def _in_whole_scenes(tiles: np.ndarray, atlas: Atlas) -> list[np.ndarray]:
    """Ascending tiles in parts that fit in memory. There is always at least one."""
    scene_starts = np.flatnonzero(np.diff(atlas.serials[tiles])) + 1
    parts = scene_starts * atlas.side**2 // PART_CELLS
    return np.split(tiles, scene_starts[np.diff(parts, prepend=0) > 0])
