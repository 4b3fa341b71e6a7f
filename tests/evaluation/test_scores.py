import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from tutor_sim.evaluation.scores import FALSE_POSITIVE_RATES, SCORES, Scored, from_tally, scores

responses = st.lists(st.tuples(st.booleans(), st.integers(1, 9), st.integers(0, 2)), min_size=1)


def by_scikit_learn(outcome, p):
    return {
        "auc": metrics.roc_auc_score(outcome, p) if 0 < outcome.mean() < 1 else np.nan,
        "rmse": metrics.root_mean_squared_error(outcome, p),
        "mse": metrics.mean_squared_error(outcome, p),
        "error_rate": metrics.zero_one_loss(outcome, p >= 0.5),
        "log_loss": metrics.log_loss(outcome, p, labels=[False, True]),
    }


@given(responses)
def test_each_groups_scores_agree_with_scikit_learn(rows):
    outcome, tenths, group = map(np.array, zip(*rows, strict=True))
    ours = from_tally(Scored(outcome, tenths / 10).tally(group, 3))
    for each in set(group):
        theirs = by_scikit_learn(outcome[group == each], tenths[group == each] / 10)
        assert {name: ours[name][each] for name in SCORES} == pytest.approx(theirs, nan_ok=True)


def test_the_roc_curve_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    p = random.random(500).round(1)
    outcome = random.random(500) < p
    false, true, _ = metrics.roc_curve(outcome, p)
    assert Scored(outcome, p).roc() == pytest.approx(np.interp(FALSE_POSITIVE_RATES, false, true))


def test_influence_is_what_leaving_a_student_out_would_change():
    random = np.random.default_rng(0)
    student, p = random.integers(0, 400, 4000), random.uniform(0.1, 0.9, 4000).round(1)
    outcome = random.random(4000) < p
    whole, influence = scores(outcome, p), Scored(outcome, p).influence(student, 400)
    for each in range(10):
        without = scores(outcome[student != each], p[student != each])
        change = [whole[name] - without[name] for name in SCORES]
        assert influence[each] == pytest.approx(change, rel=0.02, abs=2e-6)


def test_a_failed_certainty_has_a_finite_loss():
    figures = scores(np.array([False]), np.array([1.0]))
    assert figures == pytest.approx(
        {"auc": None, "rmse": 1, "mse": 1, "error_rate": 1, "log_loss": 34.5388}, abs=1e-4
    )
