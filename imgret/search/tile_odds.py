"""How likely a tile at some distance is to be of its examples' kind."""

import numpy as np

from imgret.metric.model import HEAT, SIZE
from imgret.search.kinds import KindOfGround
from imgret.search.odds import Odds
from imgret.search.rankers import OneExample, Ranker, regression_for, seek_heat
from imgret.search.regression import as_distances

# What several examples give where neither they nor the counter-examples have a say.
UNDECIDED = 1.0
# The odds are even at this distance from one cold example, and this share of the way from
# ordinary ground to several. Both were found by tuning on EuroSAT and UC Merced.
EVEN_FROM_ONE = 0.89
EVEN_SHARE = 0.35
# Nothing but faint candidates lies in the gap between hot and cold, so the odds turn sharply,
# at this share of the way to cold ground.
EVEN_IN_GAP = 0.8
SLOPE_IN_GAP = 25


def gap_to_cold(ranker: Ranker) -> float:
    """The distance of hot examples' own ground, were it cold."""
    cooled = ranker.like.copy()
    cooled[:, HEAT] = 0
    return float(ranker.distances(cooled).min())


def odds_of(ranker: Ranker, background: np.ndarray) -> Odds:
    """`background` is that of the metric."""
    judged = np.concatenate([ranker.like, ranker.unlike])
    is_right = np.arange(len(judged)) < len(ranker.like)

    def held_out(is_used: np.ndarray) -> np.ndarray:
        like, unlike = judged[is_used & is_right], judged[is_used & ~is_right]
        return regression_for(like, unlike, ranker.distance, background).distances(judged[~is_used])

    return _prior(ranker, background).in_view_of(is_right, held_out)


def _prior(ranker: Ranker, background: np.ndarray) -> Odds:
    if seek_heat(ranker.like):
        gap = gap_to_cold(ranker)
        return Odds(
            EVEN_IN_GAP * (min(gap, UNDECIDED) if len(ranker.unlike) else gap), SLOPE_IN_GAP
        )
    if isinstance(ranker, OneExample):
        return Odds(EVEN_FROM_ONE)
    ordinary = UNDECIDED
    if not isinstance(ranker, KindOfGround) and len(background):
        cold = np.pad(background, [(0, 0), (0, SIZE - background.shape[1])])
        ordinary = float(np.median(ranker.distances(cold)))
    at_example = float(as_distances(np.ones(())))
    return Odds(ordinary ** (1 - EVEN_SHARE) * at_example**EVEN_SHARE)
