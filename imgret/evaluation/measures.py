"""Retrieval measures, under trec_eval's names where it has them. docs/evaluate.md gives the formulas."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

RECALL_LEVELS = np.arange(101) / 100
_ELEVEN = [f"iprec_at_recall_{level / 10:.2f}" for level in range(11)]


@dataclass(frozen=True)
class Outcome:
    """All that any measure needs of one ranking. R counts every relevant item, found or not.

    Attributes:
        ranks: The ascending ranks, from 1, of the relevant items found. `gains` are their grades.
        ideal: The grades of all R relevant items, in descending order.
        near_relevant: The ascending distances of the relevant items found; `near_irrelevant`, of the others.
        irrelevant: How many items are not relevant, found or not.
    """

    ranks: np.ndarray
    gains: np.ndarray
    ideal: np.ndarray
    near_relevant: np.ndarray
    near_irrelevant: np.ndarray
    irrelevant: int


def outcome_of(distances: np.ndarray, relevant: np.ndarray, grades: np.ndarray, barred: np.ndarray) -> Outcome:
    """Rank by distance, with every tie broken against the system. An infinite distance means "not found".

    Only the relevant items' ranks matter, so a plain sort does the work of an argsort. `distances` is used up.
    """
    distances[barred] = np.nan
    near = distances[relevant]
    distances[relevant] = np.nan
    distances.sort()
    found_others, others = distances.searchsorted(np.array([np.inf, np.nan], distances.dtype)).tolist()
    gains = grades[relevant]
    if len(gains) and gains.min() == gains.max():
        near.sort()
        ideal = gains = gains[: near.searchsorted(np.nan)]
    else:
        order = np.lexsort((gains, near))
        near, gains = near[order], gains[order]
        ideal = np.sort(gains[: near.searchsorted(np.nan)])[::-1]
    found = int(near.searchsorted(np.inf))
    near, distances = near[:found], distances[:found_others]
    return Outcome(
        distances.searchsorted(near, "right") + _counting(found), gains[:found], ideal, near, distances, others
    )


def measure(
    outcome: Outcome, cutoffs: Sequence[int], threshold: float | None = None
) -> tuple[dict[str, float], np.ndarray]:
    """The measures of one query, and its interpolated precision at each of `RECALL_LEVELS`.

    The confusion matrix, F and the cut-off forms of average precision and nDCG are for the last of `cutoffs`.
    """
    ranks, total, k = outcome.ranks, len(outcome.ideal), cutoffs[-1]
    divisor, precisions = max(total, 1), _counting(len(ranks)) / ranks
    *hits, at_break_even, within_limit = ranks.searchsorted([*cutoffs, total, 2 * total], "right").tolist()
    top = hits[-1]
    # The best precision from each hit onward, and none past the last.
    best = np.append(np.maximum.accumulate(precisions[::-1])[::-1], 0.0)
    curve = best[np.minimum(_hits_needed(total), len(ranks))]
    discounts = _discounts(1 << int(max(total, ranks[-1] if len(ranks) else 0)).bit_length())
    gained, ideal = outcome.gains * discounts[ranks - 1], outcome.ideal * discounts[:total]
    penalty, least = 2.5 * total, (total + 1) / 2
    mean_rank = (int(ranks[:within_limit].sum()) + penalty * (total - within_limit)) / divisor
    eleven = curve[::10].tolist()
    values = {
        "map": float(precisions.sum()) / divisor,
        **{f"P_{cutoff}": count / cutoff for cutoff, count in zip(cutoffs, hits, strict=True)},
        **{f"recall_{cutoff}": count / divisor for cutoff, count in zip(cutoffs, hits, strict=True)},
        "Rprec": at_break_even / divisor,
        "recip_rank": 1 / int(ranks[0]) if len(ranks) else 0.0,
        "ndcg": float(gained.sum() / (ideal.sum() or 1)),
        f"ndcg_cut_{k}": float(gained[:top].sum() / (ideal[:k].sum() or 1)),
        f"map_cut_{k}": float(precisions[:top].sum()) / divisor,
        "11pt_avg": sum(eleven) / 11,
        **dict(zip(_ELEVEN, eleven, strict=True)),
        "anmrr": (mean_rank - least) / (penalty - least) if total else 1.0,
        "roc_auc": _roc_area(outcome),
        f"F_{k}": 2 * top / (k + total),
        **_confusion(outcome, top, min(k, len(ranks) + len(outcome.near_irrelevant)) - top, f"_{k}"),
        "num_rel": total,
    }
    if threshold is not None:
        right, wrong = (
            int(near.searchsorted(threshold, "right")) for near in (outcome.near_relevant, outcome.near_irrelevant)
        )
        values |= {
            "set_P": right / max(right + wrong, 1),
            "set_recall": right / divisor,
            "set_F": 2 * right / max(right + wrong + total, 1),
        }
        values |= _confusion(outcome, right, wrong, "")
    return values, curve


def _confusion(outcome: Outcome, right: int, wrong: int, suffix: str) -> dict[str, float]:
    counts = {"tp": right, "fp": wrong, "fn": len(outcome.ideal) - right, "tn": outcome.irrelevant - wrong}
    return {name + suffix: count for name, count in counts.items()}


def _roc_area(outcome: Outcome) -> float:
    """The chance that a relevant item is nearer than an irrelevant one. A tie counts half, as in scikit-learn."""
    near, others, total = outcome.near_relevant, outcome.near_irrelevant, len(outcome.ideal)
    if not total or not outcome.irrelevant:
        return 0.5
    ahead = (others.searchsorted(near, "left").sum() + others.searchsorted(near, "right").sum()) / 2
    ahead += (total - len(near)) * (len(others) + outcome.irrelevant) / 2
    return float(1 - ahead / (total * outcome.irrelevant))


def sweep(outcome: Outcome, thresholds: np.ndarray) -> np.ndarray:
    """Rows of precision, recall, F and false-positive rate, with a column for each threshold."""
    right, wrong = (near.searchsorted(thresholds, "right") for near in (outcome.near_relevant, outcome.near_irrelevant))
    total, retrieved = max(len(outcome.ideal), 1), right + wrong
    return np.array(
        [
            right / np.maximum(retrieved, 1),
            right / total,
            2 * right / (retrieved + total),
            wrong / max(outcome.irrelevant, 1),
        ]
    )


@lru_cache(maxsize=4096)
def chance(total: int, count: int, cutoffs: tuple[int, ...]) -> dict[str, float]:
    """What a random order of `count` items, `total` of them relevant, scores on average."""
    count = max(count, 1)
    share, harmonic = total / count, float((1 / _counting(count)).sum())
    return {
        "map": ((total - 1) / max(count - 1, 1) * (count - harmonic) + harmonic) / count if total else 0.0,
        **{f"P_{k}": share * min(k, count) / k for k in cutoffs},
        **{f"recall_{k}": min(k, count) / count * bool(total) for k in cutoffs},
        "Rprec": share,
        "roc_auc": 0.5,
    }


@lru_cache(maxsize=256)
def _counting(count: int) -> np.ndarray:
    return np.arange(1, count + 1)


@lru_cache(maxsize=32)
def _discounts(count: int) -> np.ndarray:
    return 1 / np.log2(np.arange(2, count + 2))


@lru_cache(maxsize=4096)
def _hits_needed(total: int) -> np.ndarray:
    """The index of the hit that reaches each recall level, rounded as trec_eval 9 does."""
    return np.maximum((RECALL_LEVELS * total + 0.9).astype(int) - 1, 0)
