"""A ranking, reduced to what the measures need of it."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from imgret.labels import trec

# The queries of a topic have much the same number of relevant items, so few lengths recur.
_CACHED_LENGTHS = 256


@dataclass(frozen=True, kw_only=True)
class JudgedRanking:
    """Where one query's relevant items rank. An item is *found* if the system ranks it at all.

    Attributes:
        ranks: The ascending ranks, from 1, of the relevant items found.
        grades: Their grades, in that order.
        ideal_grades: The grades of all relevant items, found or not, in descending order.
        relevant_distances: The ascending distances of the relevant items found.
        irrelevant_distances: The ascending distances of the other items found.
        irrelevant_as_near: For each relevant item found, how many others are nearer or tied.
        irrelevant_count: How many items are not relevant, found or not.
    """

    ranks: np.ndarray
    grades: np.ndarray
    ideal_grades: np.ndarray
    relevant_distances: np.ndarray
    irrelevant_distances: np.ndarray
    irrelevant_as_near: np.ndarray
    irrelevant_count: int

    @property
    def relevant_count(self) -> int:
        """R in the measures' formulas: every relevant item, found or not."""
        return len(self.ideal_grades)

    @property
    def found_count(self) -> int:
        """The length of the ranking."""
        return len(self.ranks) + len(self.irrelevant_distances)

    @cached_property
    def precisions(self) -> np.ndarray:
        """The precision at the rank of each relevant item found."""
        return one_to(len(self.ranks)) / self.ranks

    def relevant_in_first(self, k: int) -> int:
        """How many of the first k items are relevant."""
        # Each query asks this over a dozen times, and for a single value NumPy's call costs
        # more than the search.
        return bisect_right(self.ranks.data, k)


@lru_cache(maxsize=_CACHED_LENGTHS)
def one_to(count: int) -> np.ndarray:
    """1, 2, ... count. The array is shared, so do not change it."""
    return np.arange(1, count + 1)


def rank_by_distance(
    distances: np.ndarray, relevant: np.ndarray, grades: np.ndarray, excluded: np.ndarray
) -> JudgedRanking:
    """Rank items by distance, with every tie broken against the system.

    Only the relevant items' ranks matter, so a plain sort does the work of an argsort.

    Args:
        distances: Each item's distance, or infinity if it was not found. It is overwritten.
        relevant: The numbers of the relevant items.
        grades: Each item's grade.
        excluded: The numbers of the items to leave out altogether.
    """
    # NaN marks what does not count. A sort puts it last, after infinity.
    distances[excluded] = np.nan
    near, near_grades, ideal_grades = _sort_relevant(distances[relevant], grades[relevant])
    found = int(near.searchsorted(np.inf))
    near = near[:found]

    distances[relevant] = np.nan
    distances.sort()
    ends = np.array([np.inf, np.nan], distances.dtype)
    irrelevant_found, irrelevant_count = distances.searchsorted(ends).tolist()
    irrelevant_distances = distances[:irrelevant_found]

    irrelevant_as_near = irrelevant_distances.searchsorted(near, "right")
    return JudgedRanking(
        ranks=irrelevant_as_near + one_to(found),
        grades=near_grades[:found],
        ideal_grades=ideal_grades,
        relevant_distances=near,
        irrelevant_distances=irrelevant_distances,
        irrelevant_as_near=irrelevant_as_near,
        irrelevant_count=irrelevant_count,
    )


def _sort_relevant(
    distances: np.ndarray, grades: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distances in ascending order, their grades, and the ideal grades of those not NaN."""
    if len(grades) and grades.min() == grades.max():  # equal grades need no reordering
        distances.sort()
        return distances, grades, grades[: distances.searchsorted(np.nan)]
    order = np.lexsort((grades, distances))  # in a tie, the lower grade first
    distances = distances[order]
    grades = grades[order]
    counted = grades[: distances.searchsorted(np.nan)]
    return distances, grades, np.sort(counted)[::-1]


def rankings_of_run(
    run: trec.Run, qrels: trec.Qrels, *, ties: str, unjudged: str
) -> Iterator[tuple[str, JudgedRanking]]:
    """The id and the ranking of each query of the qrels. A distance is minus the run's score.

    A query that the run leaves out has an empty ranking, and scores zero as with `trec_eval -c`.

    Args:
        run: The scores.
        qrels: The grades.
        ties: "trec" breaks ties by descending id, as trec_eval does; "worst", against the run.
        unjudged: "skip" leaves out the items that the qrels lack; "irrelevant" counts them.
    """
    for query_id, judged in qrels.items():
        scores = run.get(query_id, {})
        counted = judged.keys() if unjudged == "skip" else judged.keys() | scores.keys()
        ids = sorted(counted, key=trec.token, reverse=True)
        grades = np.array([max(judged.get(item, 0), 0) for item in ids], float)
        distances = np.array([-scores.get(item, -np.inf) for item in ids], float)
        ranking = rank_by_distance(
            distances.copy(), np.flatnonzero(grades), grades, excluded=np.empty(0, int)
        )
        if ties == "trec":
            ranking = _with_ties_in_given_order(ranking, distances, grades)
        yield query_id, ranking


def _with_ties_in_given_order(
    ranking: JudgedRanking, distances: np.ndarray, grades: np.ndarray
) -> JudgedRanking:
    order = np.argsort(distances, kind="stable")[: ranking.found_count]
    by_rank = grades[order]
    return replace(ranking, ranks=np.flatnonzero(by_rank) + 1, grades=by_rank[by_rank > 0])
