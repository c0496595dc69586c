"""The ranker for a kind of ground that several cold examples show."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imgret.heat.block import is_sure
from imgret.metric.model import HEAT, LOOK, RARITY
from imgret.search.distance import HEAT_REACH, Distance
from imgret.search.regression import Evidence, Regression, as_distances

# Found by tuning on EuroSAT and UC Merced. A wrong hit is doubted most: it was found for being
# much like the right ones, and would otherwise take many of those with it.
EXAMPLE_DOUBT = 0.3
COUNTER_EXAMPLE_DOUBT = 0.6
BACKGROUND_DOUBT = 0.5
# Ordinary ground that has this cosine to an example may be of its kind, and is left out.
MAY_BE_ALIKE = 0.45
# Among crowded ground, many tiles resemble anything by chance. So the rarer the examples are, the
# more a tile gains by being rare too.
RARITY_WEIGHT = 0.8
# The most that is predicted for heat that nobody has judged: just short of a map's cut-off.
UNTRIED_HEAT = 0.4
# A tile with this cosine to a judged one is the same picture, and takes on its verdict by degrees.
SAME_PICTURE = 0.99


@dataclass(frozen=True)
class KindOfGround:
    """The distance is 0.14 at an example, about 1 on ordinary ground, and 7 at a counter-example.

    Attributes:
        background: The looks of some tiles of the archive.
    """

    like: np.ndarray
    unlike: np.ndarray
    distance: Distance
    background: np.ndarray

    @property
    def centre(self) -> None:
        return None

    def distances(self, vectors: np.ndarray, *, precise: bool = False) -> np.ndarray:
        looks = vectors[:, LOOK]
        cosines = self._regression.cosines(looks)
        prediction = self._regression.predict(looks, cosines)
        rarity = self.like[:, RARITY].mean()
        prediction += RARITY_WEIGHT * rarity * (looks[:, RARITY] - rarity)
        to_examples, to_counters = np.split(cosines, [len(self.like)])
        prediction += (1 - prediction) * _sameness(to_examples)
        self._discount_other_heat(prediction, vectors)
        prediction += (-1 - prediction) * _sameness(to_counters)
        return as_distances(prediction)

    def _discount_other_heat(self, prediction: np.ndarray, vectors: np.ndarray) -> None:
        """A fire is of another kind than the cold ground that it looks like."""
        warm = np.flatnonzero(vectors[:, HEAT.start])
        heat = (self.distance.prepared(part)[:, HEAT] for part in (self.like, vectors[warm]))
        gaps = self.distance.squares(*heat).min(0)
        sameness = np.exp(-gaps / HEAT_REACH**2)
        prediction[warm] = sameness * prediction[warm] + (1 - sameness) * self._of_other_heat

    @property
    def _of_other_heat(self) -> float:
        """The more cold hits were wrong, the sooner heat is tried, until some is wrong too."""
        if is_sure(self.unlike[:, HEAT]).any():
            return 0
        right, wrong = len(self.like), len(self.unlike)
        return UNTRIED_HEAT * max(0, (wrong - right) / (wrong + right))

    @cached_property
    def _regression(self) -> Regression:
        like = self.like[:, LOOK]
        ordinary = self.background[(self.background @ like.T).max(1) < MAY_BE_ALIKE]
        judged = [
            Evidence(like, 1, EXAMPLE_DOUBT),
            Evidence(self.unlike[:, LOOK], 0, COUNTER_EXAMPLE_DOUBT),
        ]
        return Regression.fit(judged, Evidence(ordinary, 0, BACKGROUND_DOUBT))


def _sameness(cosines: np.ndarray) -> np.ndarray:
    """From 0 to 1, for the nearest of some judged tiles."""
    nearest = cosines.max(0, initial=SAME_PICTURE)
    return np.asarray(np.minimum((nearest - SAME_PICTURE) / (1 - SAME_PICTURE), 1))
