"""A search for matches: learn the thing, screen every tile, and look closely at the best."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.features.cells import AXES
from imgret.search.matches.atlas import Atlas, atlas_of
from imgret.search.matches.examples import Thing
from imgret.search.matches.judged import Judged
from imgret.search.matches.model import Model
from imgret.search.matches.peaks import (
    Matches,
    peaks_of,
    same_things,
    without_duplicates,
)
from imgret.search.matches.screening import promise_of_tiles
from imgret.search.matches.shapes import ZONES, Shape
from imgret.search.matches.space import drawn_tiles, fit_space
from imgret.search.matches.windows import Windows, stored_window
from imgret.search.odds import Odds
from imgret.search.regression import Evidence, Regression, as_distances, as_predictions

# A search looks closely at this many pixels of the most promising tiles: 4,000 of the usual size.
CLOSE_LOOK = 16_000_000
# The numbers below were found by tuning on half the scenes of NWPU VHR-10.
EXAMPLE_DOUBT = 0.1
SLANTED_DOUBT = 0.5
COUNTER_EXAMPLE_DOUBT = 0.3
BACKGROUND_DOUBT = 1.0
# An ordinary window with this cosine to an example may show its kind, and is left out.
MAY_BE_ALIKE = 0.5
# The best few matches of the examples are taken as further, doubtful examples: one picture of a
# thing says little of how others of its kind vary. Their number is divided by that of the examples.
ADOPTED = 12
ADOPTED_DOUBT = 0.5
# A match counts not at all with the first of these predictions, and in full with the second.
ADOPTED_PREDICTIONS = (0.05, 0.35)
# They are sought in this many pixels of the most promising tiles: a thousand of the usual size.
ADOPTION_PIXELS = 4_000_000
# Before any judgement says otherwise, a match is as likely right as wrong at this many times the
# prediction that this share of chance peaks stay under, within these limits. So a thing on plain
# ground needs less likeness than one among clutter.
CHANCE_FACTOR = 4.2
CHANCE_QUANTILE = 0.85
EVEN_PREDICTIONS = (0.25, 0.5)
# Things differ more in this than kinds of ground do, so judgements may move the odds further.
OFFSET_STD = 1.2
# The scores of about so many windows are held at once: 30 MB.
PART_CELLS = 1 << 20


class _Adopted(NamedTuple):
    matches: Matches
    vectors: np.ndarray
    targets: np.ndarray

    def evidence(self, is_used: np.ndarray | slice = slice(None)) -> Evidence:
        return Evidence(self.vectors[is_used], self.targets[is_used], ADOPTED_DOUBT)


class Finder:
    """The search for one kind of thing in one snapshot."""

    def __init__(self, snapshot: Snapshot, like: Sequence[Thing], unlike: Sequence[Thing]) -> None:
        self._snapshot = snapshot
        drawn = [thing for thing in like if not thing.is_mark] or like
        self.shape = Shape.common_to([thing.outline for thing in drawn])
        self._atlas = atlas_of(snapshot)
        self._sample = drawn_tiles(self._atlas, snapshot.live_rows())
        self._space, self._background = fit_space(Windows(self._atlas, self.shape), self._sample)
        self._judged = Judged.of(like, unlike, self.shape, self._space, snapshot)
        self._vectors = self._space.vectors(self._judged.values)
        self.judged_vectors = self._vectors[self._judged.is_upright]

    @cached_property
    def model(self) -> Model:
        return Model(self.shape, self._space, self._regression(self._adopted.evidence()))

    def most_promising(self, tiles: np.ndarray, pixels: float) -> np.ndarray:
        """Those of some tiles that make up so many pixels. A shape of many turns gets fewer."""
        count = int(pixels / self._atlas.stride**2 / max(1, len(self.shape.turns) / 2)) + 1
        if count >= len(tiles):
            return tiles
        return tiles[np.argpartition(self._promise[tiles], -count)[-count:]]

    def peaks_in(self, tiles: np.ndarray, within: float | None = None) -> Matches:
        """The nearest first. The examples lead, and no counter-example is among them."""
        peaks = peaks_in(self._snapshot, self.model, tiles, within)
        peaks = self._fairly_scored(peaks[~self._judged.shown_by(peaks, self.shape)])
        matches = Matches.joined([self._examples[np.isin(self._examples.tiles, tiles)], peaks])
        return matches if within is None else matches[matches.distances <= within]

    def likeliest(self, within: float | None = None) -> Matches:
        """Those of one close look at the whole archive."""
        tiles = self.most_promising(self._snapshot.live_rows(), CLOSE_LOOK)
        return without_duplicates(self.peaks_in(tiles, within), self.shape)

    def vectors(self, matches: Matches) -> np.ndarray:
        pairs = zip(matches.serials.tolist(), matches.outlines(self.shape), strict=True)
        values = [stored_window(self._snapshot, serial, outline) for serial, outline in pairs]
        return self._space.vectors(np.reshape(values, (-1, ZONES * AXES)).astype(np.float32))

    def odds(self) -> Odds:
        def held_out(is_used: np.ndarray) -> np.ndarray:
            regression = self._regression(self._adopted.evidence(), is_used)
            return as_distances(regression.predict(self.judged_vectors[~is_used]))

        chance = as_predictions(peaks_in(self._snapshot, self.model, self._sample).distances)
        level = CHANCE_FACTOR * np.quantile(np.append(chance, 0), CHANCE_QUANTILE)
        even = float(as_distances(np.clip(level, *EVEN_PREDICTIONS)))
        return Odds(even).in_view_of(self._judged.is_right, held_out, OFFSET_STD)

    @cached_property
    def _examples(self) -> Matches:
        return self._judged.as_matches(self.shape, self._snapshot)

    @cached_property
    def _promise(self) -> np.ndarray:
        """Of every tile."""
        judged = self._judged
        direction = self._space.direction_of_cores(judged.values[judged.is_right[judged.owners]])
        promise = promise_of_tiles(self._atlas, direction, self.shape.thickness)
        promise[self._examples.tiles] = np.inf
        return promise

    @cached_property
    def _adopted(self) -> _Adopted:
        """They come from the whole archive, so that no filter changes a distance."""
        count = ADOPTED // int(self._judged.is_right.sum())
        regression = self._regression(Evidence(self._vectors[:0], 1, ADOPTED_DOUBT))
        tiles = self._snapshot.live_rows() if count else np.empty(0, int)
        model = Model(self.shape, self._space, regression)
        peaks = peaks_in(self._snapshot, model, self.most_promising(tiles, ADOPTION_PIXELS))
        peaks = peaks[: 2 * (count + len(self.judged_vectors))]
        peaks = peaks[~self._judged.shown_by(peaks, self.shape)]
        peaks = without_duplicates(peaks, self.shape)[:count]
        targets = np.interp(as_predictions(peaks.distances), ADOPTED_PREDICTIONS, (0, 1))
        peaks = peaks[targets > 0]
        return _Adopted(peaks, self.vectors(peaks), targets[targets > 0])

    @cached_property
    def _own_votes(self) -> np.ndarray:
        """What each adopted match adds to its own prediction."""
        adopted = self._adopted
        numbers = np.arange(len(adopted.targets))
        without = [
            self._regression(adopted.evidence(numbers != own)).predict(adopted.vectors[[own]])[0]
            for own in numbers
        ]
        return np.maximum(self.model.regression.predict(adopted.vectors) - without, 0)

    def _fairly_scored(self, peaks: Matches) -> Matches:
        """An adopted match must not vouch for itself, or it would seem surer than a new one."""
        adopted = self._adopted.matches
        near = np.flatnonzero(np.isin(peaks.serials, adopted.serials))
        shown, own = same_things(
            peaks[near].side_by_side(self.shape), adopted.side_by_side(self.shape)
        )
        distances = peaks.distances.copy()
        distances[near[shown]] /= as_distances(self._own_votes[own])
        return replace(peaks, distances=distances)

    def _regression(self, adopted: Evidence, is_used: np.ndarray | bool = True) -> Regression:
        judged = self._judged
        right = (is_used & judged.is_right)[judged.owners]
        wrong = (is_used & ~judged.is_right)[judged.owners]
        evidence = [
            Evidence(self._vectors[right & judged.is_upright], 1, EXAMPLE_DOUBT),
            Evidence(self._vectors[right & ~judged.is_upright], 1, SLANTED_DOUBT),
            Evidence(self._vectors[wrong], 0, COUNTER_EXAMPLE_DOUBT),
            adopted,
        ]
        ordinary = self._background[
            (self._background @ self._vectors[right].T).max(1) < MAY_BE_ALIKE
        ]
        return Regression.fit(evidence, Evidence(ordinary, 0, BACKGROUND_DOUBT))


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
