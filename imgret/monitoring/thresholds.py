"""Proposing the distance within which a watch raises an alert."""

from typing import TYPE_CHECKING, Protocol

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.index.scan import Scan
from imgret.search.odds import NEGLIGIBLE, CutOff, Odds
from imgret.search.rankers import Ranker, seek_heat
from imgret.search.tile_odds import UNDECIDED, gap_to_cold, odds_of

if TYPE_CHECKING:
    from imgret.search.matches.finding import Finder


class Proposer(Protocol):
    """Each method gives a threshold, and words that say where it came from."""

    def for_tiles(self, snapshot: Snapshot, ranker: Ranker) -> tuple[float, str]: ...

    def for_matches(self, snapshot: Snapshot, finder: "Finder") -> tuple[float, str]: ...


class FromExamples:
    """For heat, the gap to cold ground. For anything else, the cut-off that a map would have."""

    def for_tiles(self, snapshot: Snapshot, ranker: Ranker) -> tuple[float, str]:
        if seek_heat(ranker.like):
            threshold = gap_to_cold(ranker)
            if len(ranker.unlike) and threshold > UNDECIDED:
                return UNDECIDED, "halfway between the examples and the counter-examples"
            return threshold, "the gap between hot and cold tiles"
        distances = Scan(snapshot, ranker, snapshot.live_rows()).distances
        return _at_cut_off(odds_of(ranker, snapshot.metric.background), distances)

    def for_matches(self, snapshot: Snapshot, finder: "Finder") -> tuple[float, str]:
        odds = finder.odds()
        matches = finder.likeliest(odds.distance_at(NEGLIGIBLE))
        return _at_cut_off(odds, matches.distances)


def _at_cut_off(odds: Odds, distances: np.ndarray) -> tuple[float, str]:
    cut = CutOff.best(odds.probabilities(distances))
    origin = f"a map's cut-off at a probability of {cut.probability:g}"
    if cut.precision is not None:
        origin += (
            f", with an estimated precision of {cut.precision:.2f} and recall of {cut.recall:.2f}"
        )
    return odds.distance_at(cut.probability), origin
