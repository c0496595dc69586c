import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics

from imgret.evaluation.statistics import interval, kappa, paired_p_value


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=2).map(np.array))
def test_kappa_agrees_with_scikit_learn(pairs):
    assume(pairs.any() and not pairs.all())
    assert kappa(*pairs.T) == pytest.approx(metrics.cohen_kappa_score(*pairs.T), abs=1e-9)


def test_more_queries_of_the_same_sites_add_no_confidence():
    values = np.array([0.2, 0.5, 0.6, 0.9])
    sites = ["a", "b", "c", "d"]
    assert interval(np.tile(values, 50), sites * 50) == pytest.approx(interval(values, sites))
    assert paired_p_value(np.tile(values, 50), sites * 50) == 2 / 16
    assert interval(values, ["a"] * 4) is None
