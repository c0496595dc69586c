from itertools import permutations

import numpy as np
import pytest
import pytrec_eval
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics

from imgret.evaluation.measures import chance, measure, sweep
from imgret.evaluation.rankings import rank_by_distance, rankings_of_run

items = st.sampled_from([f"d{number}" for number in range(25)])
runs = st.dictionaries(items, st.integers(-3, 6).map(lambda score: score / 2))
judgements = st.dictionaries(items, st.integers(0, 3), min_size=1)
rankings = st.lists(st.tuples(st.integers(0, 8), st.integers(0, 2)), min_size=2, max_size=40).map(
    np.array
)
TREC = {
    "map",
    "P.3,10",
    "recall.3,10",
    "Rprec",
    "recip_rank",
    "ndcg",
    "ndcg_cut.3",
    "map_cut.3",
    "iprec_at_recall",
    "11pt_avg",
    "num_rel",
}


def ranked(distances, grades):
    grades = np.array(grades, float)
    return rank_by_distance(
        np.array(distances, float), np.flatnonzero(grades), grades, np.empty(0, int)
    )


@given(runs, judgements)
def test_measures_agree_with_trec_eval(run, qrels):
    ((_, ranking),) = rankings_of_run({"q": run}, {"q": qrels}, ties="trec", unjudged="irrelevant")
    ours = measure(ranking, (10, 3))[0]
    if not run:  # trec_eval has nothing to say of an empty ranking
        assert ours["map"] == ours["ndcg"] == ours["P_10"] == ours["11pt_avg"] == 0
        return
    theirs = pytrec_eval.RelevanceEvaluator({"q": qrels}, TREC).evaluate({"q": run})["q"]
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs, abs=1e-9)


@given(rankings, st.integers(-1, 9))
def test_threshold_measures_agree_with_scikit_learn(ranking, threshold):
    distances = ranking[:, 0]
    truth = ranking[:, 1] > 0
    assume(0 < truth.sum() < len(truth))
    judged = ranked(*ranking.T)
    taken = distances <= threshold
    ours = measure(judged, (3,), threshold)[0]
    theirs = metrics.precision_recall_fscore_support(
        truth, taken, average="binary", zero_division=0
    )[:3]
    assert [ours[name] for name in ("set_P", "set_recall", "set_F")] == pytest.approx(
        theirs, abs=1e-9
    )
    counts = metrics.confusion_matrix(truth, taken).ravel().tolist()
    assert [ours[name] for name in ("tn", "fp", "fn", "tp")] == counts
    assert ours["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, -distances), abs=1e-9)
    false_alarms, recall, scores = (
        part[1:] for part in metrics.roc_curve(truth, -distances, drop_intermediate=False)
    )
    precision = metrics.precision_recall_curve(truth, -distances)[0][-2::-1]
    swept = sweep(judged, -scores)
    curves = [swept.precision, swept.recall, swept.false_positive_rate]
    assert np.allclose(curves, [precision, recall, false_alarms], atol=1e-9, rtol=0)


@given(rankings, st.randoms(use_true_random=False))
def test_no_way_of_breaking_ties_scores_lower(ranking, random):
    assume(ranking[:, 1].any())
    broken = ranking[:, 0] + np.array(random.sample(range(len(ranking)), len(ranking))) / 100
    tied, untied = (
        measure(ranked(distances, ranking[:, 1]), (3,))[0] for distances in (ranking[:, 0], broken)
    )
    assert all(
        tied[name] <= untied[name] + 1e-12 for name in ("map", "P_3", "ndcg", "recip_rank", "Rprec")
    )
    assert untied["map"] == pytest.approx(
        metrics.average_precision_score(ranking[:, 1] > 0, -broken), abs=1e-9
    )


def test_worked_by_hand():
    values = measure(ranked([1, 2, 3, 4, 5], [1, 0, 0, 0, 1]), (3,))[0]
    assert values["map_cut_3"] == 0.5  # dividing by the hits found would give 1
    assert values["anmrr"] == pytest.approx((3 - 1.5) / (5 - 1.5))
    assert [values[f"{name}_3"] for name in ("tp", "fp", "fn", "tn", "F")] == [1, 2, 1, 1, 0.4]


def test_chance_is_the_mean_over_every_order():
    orders = [measure(ranked(order, [1, 1, 0, 0, 0]), (3,))[0] for order in permutations(range(5))]
    assert all(
        np.mean([order[name] for order in orders]) == pytest.approx(value)
        for name, value in chance(2, 5, (3,)).items()
    )
