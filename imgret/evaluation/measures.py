"""Retrieval measures of one ranking, under trec_eval's names where it has them.

In every formula, R is the number of relevant items, found or not, and a hit is a relevant item that
the ranking holds. A measure that would divide by zero is 0, unless it says otherwise.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from imgret.evaluation.rankings import JudgedRanking, one_to

# One query's measures, or their means, by name.
Measures = dict[str, float]

# The recall levels of the precision-recall curve. Every tenth is one of trec_eval's eleven.
RECALL_LEVELS = np.arange(101) / 100
_ELEVEN_LEVELS = slice(None, None, 10)
_ELEVEN_NAMES = [f"iprec_at_recall_{level:.2f}" for level in RECALL_LEVELS[_ELEVEN_LEVELS]]
# trec_eval 9 takes hit number int(level * R + 0.9) as the one that reaches a recall level.
_TREC_ROUNDING = 0.9
# MPEG-7's ANMRR looks at the first K = 2R ranks, and gives a miss the rank 1.25K.
_ANMRR_WINDOW = 2
_ANMRR_PENALTY = 1.25
# The area under the ROC curve of a random order.
_CHANCE_ROC_AUC = 0.5
# What depends only on a few counts is remembered, since queries of one topic share those.
_CACHE_SIZE = 4096


class Confusion(NamedTuple):
    """True and false positives, and false and true negatives, once some items are taken."""

    tp: int
    fp: int
    fn: int
    tn: int


class Sweep(NamedTuple):
    """What each of a series of thresholds gives."""

    precision: np.ndarray
    recall: np.ndarray
    f: np.ndarray
    false_positive_rate: np.ndarray


def precision_at(ranking: JudgedRanking, k: int) -> float:
    """P_k = (hits in the first k) / k, even if the ranking is shorter than k."""
    return ranking.relevant_in_first(k) / k


def recall_at(ranking: JudgedRanking, k: int) -> float:
    """recall_k = (hits in the first k) / R."""
    return ranking.relevant_in_first(k) / (ranking.relevant_count or 1)


def f_at(ranking: JudgedRanking, k: int) -> float:
    """F_k = 2 (hits in the first k) / (k + R), the harmonic mean of P_k and recall_k."""
    return 2 * ranking.relevant_in_first(k) / (k + ranking.relevant_count)


def r_precision(ranking: JudgedRanking) -> float:
    """Rprec = (hits in the first R) / R: the break-even point, where precision equals recall."""
    return recall_at(ranking, ranking.relevant_count)


def average_precision(ranking: JudgedRanking, k: int | None = None) -> float:
    """AP = (the sum of the precision at each hit) / R. With k, only hits in the first k count.

    Its mean over queries is `map`, or `map_cut_k`.
    """
    precisions = ranking.precisions
    if k is not None:
        precisions = precisions[: ranking.relevant_in_first(k)]
    return float(precisions.sum()) / (ranking.relevant_count or 1)


def reciprocal_rank(ranking: JudgedRanking) -> float:
    """recip_rank = 1 / (the rank of the first hit)."""
    return 1 / int(ranking.ranks[0]) if len(ranking.ranks) else 0.0


def ndcg(ranking: JudgedRanking, k: int | None = None) -> float:
    """nDCG = DCG / (the ideal order's DCG), where DCG is the sum of grade / log2(rank + 1).

    With k, both sums stop at rank k.
    """
    hits = len(ranking.ranks) if k is None else ranking.relevant_in_first(k)
    if not hits:
        return 0.0
    ranks = ranking.ranks[:hits]
    ideal_grades = ranking.ideal_grades[:k]
    discounts = _discounts(max(int(ranks[-1]), len(ideal_grades)))
    gain = (ranking.grades[:hits] * discounts[ranks - 1]).sum()
    ideal_gain = (ideal_grades * discounts[: len(ideal_grades)]).sum()
    return float(gain / (ideal_gain or 1))


def interpolated_precision(ranking: JudgedRanking) -> np.ndarray:
    """At each level x of `RECALL_LEVELS`, the best precision from hit number int(xR + 0.9) on.

    It is 0 at a level that the ranking never reaches.
    """
    best_from_each_hit = np.maximum.accumulate(ranking.precisions[::-1])[::-1]
    then_zero = np.concatenate([best_from_each_hit, [0.0]])
    reaching_hit = _hit_reaching_each_level(ranking.relevant_count)
    return then_zero[np.minimum(reaching_hit, len(ranking.ranks))]


def eleven_point_average(curve: np.ndarray) -> float:
    """11pt_avg = the mean of the `interpolated_precision` curve at recall 0, 0.1, ... 1."""
    return sum(curve[_ELEVEN_LEVELS].tolist()) / len(_ELEVEN_NAMES)


def nmrr(ranking: JudgedRanking) -> float:
    """MPEG-7's NMRR = (mean rank - (R + 1) / 2) / (1.25K - (R + 1) / 2), with K = 2R.

    A relevant item outside the first K counts as rank 1.25K. 0 is best, and 1, the worst, is also
    the value when R is 0. Its mean over queries is `anmrr`.
    """
    relevant = ranking.relevant_count
    if not relevant:
        return 1.0
    window = _ANMRR_WINDOW * relevant
    penalty = _ANMRR_PENALTY * window
    hits = ranking.relevant_in_first(window)
    mean_rank = (int(ranking.ranks[:hits].sum()) + penalty * (relevant - hits)) / relevant
    best_mean_rank = (relevant + 1) / 2
    return (mean_rank - best_mean_rank) / (penalty - best_mean_rank)


def roc_auc(ranking: JudgedRanking) -> float:
    """AUC = 1 - (pairs in the wrong order) / (all pairs of a relevant and an irrelevant item).

    That is the chance that a relevant item is nearer than an irrelevant one. A tie counts half, as
    in scikit-learn, and the items not found are tied last. With no pair, it is 0.5.
    """
    pairs = ranking.relevant_count * ranking.irrelevant_count
    if not pairs:
        return _CHANCE_ROC_AUC
    relevant = ranking.relevant_distances
    irrelevant = ranking.irrelevant_distances
    nearer = irrelevant.searchsorted(relevant, "left").sum()
    nearer_or_tied = ranking.irrelevant_as_near.sum()
    wrong_for_found = (nearer + nearer_or_tied) / 2
    missed = ranking.relevant_count - len(relevant)
    wrong_for_missed = missed * (len(irrelevant) + ranking.irrelevant_count) / 2
    return float(1 - (wrong_for_found + wrong_for_missed) / pairs)


def confusion_at(ranking: JudgedRanking, k: int) -> Confusion:
    """The confusion matrix of taking the first k items, or all of a shorter ranking."""
    right = ranking.relevant_in_first(k)
    wrong = min(k, ranking.found_count) - right
    return _confusion(ranking, right, wrong)


def confusion_within(ranking: JudgedRanking, threshold: float) -> Confusion:
    """The confusion matrix of taking each item whose distance is at most `threshold`."""
    right = int(ranking.relevant_distances.searchsorted(threshold, "right"))
    wrong = int(ranking.irrelevant_distances.searchsorted(threshold, "right"))
    return _confusion(ranking, right, wrong)


def _confusion(ranking: JudgedRanking, right: int, wrong: int) -> Confusion:
    return Confusion(
        tp=right, fp=wrong, fn=ranking.relevant_count - right, tn=ranking.irrelevant_count - wrong
    )


def set_precision(counts: Confusion) -> float:
    """set_P = TP / (TP + FP)."""
    return counts.tp / max(counts.tp + counts.fp, 1)


def set_recall(counts: Confusion) -> float:
    """set_recall = TP / (TP + FN)."""
    return counts.tp / max(counts.tp + counts.fn, 1)


def set_f(counts: Confusion) -> float:
    """set_F = 2 TP / (2 TP + FP + FN), the harmonic mean of set_P and set_recall."""
    return 2 * counts.tp / max(2 * counts.tp + counts.fp + counts.fn, 1)


def sweep(ranking: JudgedRanking, thresholds: np.ndarray) -> Sweep:
    """set_P, set_recall, set_F and the false-positive rate FP / (FP + TN), at each threshold."""
    right = ranking.relevant_distances.searchsorted(thresholds, "right")
    wrong = ranking.irrelevant_distances.searchsorted(thresholds, "right")
    taken = right + wrong
    relevant = max(ranking.relevant_count, 1)
    return Sweep(
        precision=right / np.maximum(taken, 1),
        recall=right / relevant,
        f=2 * right / (taken + relevant),
        false_positive_rate=wrong / max(ranking.irrelevant_count, 1),
    )


def measure(
    ranking: JudgedRanking, cutoffs: Sequence[int], threshold: float | None = None
) -> tuple[Measures, np.ndarray]:
    """Every measure of one ranking, and its `interpolated_precision` curve.

    Args:
        ranking: The ranking.
        cutoffs: The ranks at which to give precision and recall. The confusion matrix, F and the
            cut-off forms of average precision and nDCG are for the last of them.
        threshold: A distance at which to give the set measures as well.
    """
    k = cutoffs[-1]
    curve = interpolated_precision(ranking)
    first_k = confusion_at(ranking, k)
    measures = {
        "map": average_precision(ranking),
        **{f"P_{cutoff}": precision_at(ranking, cutoff) for cutoff in cutoffs},
        **{f"recall_{cutoff}": recall_at(ranking, cutoff) for cutoff in cutoffs},
        "Rprec": r_precision(ranking),
        "recip_rank": reciprocal_rank(ranking),
        "ndcg": ndcg(ranking),
        f"ndcg_cut_{k}": ndcg(ranking, k),
        f"map_cut_{k}": average_precision(ranking, k),
        "11pt_avg": eleven_point_average(curve),
        **dict(zip(_ELEVEN_NAMES, curve[_ELEVEN_LEVELS].tolist(), strict=True)),
        "anmrr": nmrr(ranking),
        "roc_auc": roc_auc(ranking),
        f"F_{k}": f_at(ranking, k),
        f"tp_{k}": first_k.tp,
        f"fp_{k}": first_k.fp,
        f"fn_{k}": first_k.fn,
        f"tn_{k}": first_k.tn,
        "num_rel": ranking.relevant_count,
    }
    if threshold is not None:
        within = confusion_within(ranking, threshold)
        measures["set_P"] = set_precision(within)
        measures["set_recall"] = set_recall(within)
        measures["set_F"] = set_f(within)
        measures |= within._asdict()
    return measures, curve


@lru_cache(maxsize=_CACHE_SIZE)
def chance(relevant: int, count: int, cutoffs: tuple[int, ...]) -> Measures:
    """What a random order of `count` items, `relevant` of them relevant, scores on average."""
    count = max(count, 1)
    share = relevant / count
    return {
        "map": _chance_average_precision(relevant, count),
        **{f"P_{k}": share * min(k, count) / k for k in cutoffs},
        **{f"recall_{k}": min(k, count) / count if relevant else 0.0 for k in cutoffs},
        "Rprec": share,
        "roc_auc": _CHANCE_ROC_AUC,
    }


def _chance_average_precision(relevant: int, count: int) -> float:
    """((R - 1) / (N - 1) * (N - H) + H) / N, for N items, where H = 1 + 1/2 + ... + 1/N."""
    if not relevant:
        return 0.0
    harmonic = float((1 / one_to(count)).sum())
    share_of_others = (relevant - 1) / max(count - 1, 1)
    return (share_of_others * (count - harmonic) + harmonic) / count


def _discounts(last_rank: int) -> np.ndarray:
    """1 / log2(rank + 1), from rank 1 to `last_rank` at least."""
    next_power_of_two = 1 << last_rank.bit_length()  # so that a few tables serve every query
    return _discount_table(next_power_of_two)


@lru_cache
def _discount_table(length: int) -> np.ndarray:
    return 1 / np.log2(np.arange(2, length + 2))


@lru_cache(maxsize=_CACHE_SIZE)
def _hit_reaching_each_level(relevant: int) -> np.ndarray:
    """The index, from 0, of the hit that reaches each of `RECALL_LEVELS`."""
    hit_numbers = (RECALL_LEVELS * relevant + _TREC_ROUNDING).astype(int)
    return np.maximum(hit_numbers - 1, 0)
