"""How likely a tile at some distance is to be of its examples' kind."""

import numpy as np

from imgret.metric.model import HEAT, LOOK, SIZE
from imgret.search.kinds import KindOfGround
from imgret.search.odds import Odds
from imgret.search.rankers import OneExample, Ranker, regression_for, seek_heat
from imgret.search.regression import as_distances

# What several examples give where neither they nor the counter-examples have a say.
UNDECIDED = 1.0
# These were found by tuning on EuroSAT and UC Merced. The odds are even at this distance from one
# cold example.
EVEN_FROM_ONE = 0.89
# With several, they are even at the first of these shares of the way from ordinary ground to the
# examples. But the first hits of one search are all much alike, and the rest of their kind scores
# lower; so the share falls to the second as the length of the examples' mean look rises.
EVEN_SHARES = (0.4, 0.17)
MEAN_LENGTHS = (0.85, 0.97)
# Fewer examples agree by chance.
LEAST_TO_AGREE = 3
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
    length = np.linalg.norm(ranker.like[:, LOOK].mean(0)) * (len(ranker.like) >= LEAST_TO_AGREE)
    share = float(np.interp(length, MEAN_LENGTHS, EVEN_SHARES))
    at_example = float(as_distances(np.ones(())))
    return Odds(ordinary ** (1 - share) * at_example**share)
