"""Verdicts, regret and harm, on outcomes whose answers are known."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import tutor_sim as ts
from tutor_sim.analysis.metrics import METRICS
from tutor_sim.analysis.verdict import judge
from tutor_sim.data.arm import Arm
from tutor_sim.scenario.criteria import Criteria
from tutor_sim.stats.intervals import Interval

STUDENTS = 300


def result_of(arms):
    """`arms` gives each arm's test scores and minutes."""
    zeros = dict.fromkeys([*METRICS, "declared", "falsely_declared", "start_score"], 0.0)
    by_arm = {
        arm: pl.DataFrame(
            zeros | {"test_score": score, "minutes": minutes, "learning_rate": range(STUDENTS)}
        ).with_columns(classroom=None, subgroup=None)
        for arm, (score, minutes) in arms.items()
    }
    return ts.RunResult([Arm(*key, outcomes=[frame]) for key, frame in by_arm.items()])


def noisy(score, minutes, seed):
    random = np.random.default_rng(seed)
    return random.normal(score, 0.01, STUDENTS), random.normal(minutes, 1, STUDENTS)


@pytest.mark.parametrize(
    ("points", "percent", "finding"),
    [
        ((1.1, 3), (-5, 1.9), "better"),
        ((-0.9, 0.2), (-9, -2.1), "better"),
        ((1.1, 3), (-5, 2.1), "a gain, but perhaps a loss too"),
        ((-13, -10), (-10, 4), "a loss, but perhaps a gain too"),
        ((0.5, 3), (-1, 1), "not clear"),
        ((-3, -1.1), (-1.9, 9), "worse"),
        ((-3, 0.9), (2.1, 9), "worse"),
        ((-3, -1.1), (-9, -2.1), "trade-off"),
        ((1.1, 3), (2.1, 9), "trade-off"),
        ((0.1, 0.9), (-1.9, 1.9), "equivalent"),
    ],
)
def test_each_verdict_follows_from_the_margins(points, percent, finding):
    outcome, effort = (Interval(0, low / 100, high / 100) for low, high in (points, percent))
    assert judge(outcome, effort, Criteria()) == (
        "not clear" if "perhaps" in finding else finding,
        finding,
    )


def test_intervals_are_paired_t_intervals_corrected_for_their_number():
    arms = {
        (each, tutor): noisy(0.7, 50, [ord(each), ord(tutor)]) for each in "pq" for tutor in "abc"
    }
    row = result_of(arms).verdicts.row(0, named=True)
    test = stats.ttest_rel(arms["p", "b"][0], arms["p", "a"][0])
    expected = test.confidence_interval(1 - 0.05 / 8)
    assert (row["outcome_low"], row["outcome_high"]) == pytest.approx(expected)


def test_a_relative_difference_agrees_with_the_bootstrap():
    random = np.random.default_rng(1)
    before = random.lognormal(3, 0.5, 2000)
    after = before * random.lognormal(0.3, 0.3, 2000)
    frames = (pl.DataFrame({"minutes": each, "classroom": None}) for each in (after, before))
    _, *bounds = METRICS["minutes"].difference(*frames, relative=True)
    resampled = stats.bootstrap(
        (after, before),
        lambda a, b, axis: a.mean(axis) / b.mean(axis) - 1,
        paired=True,
        n_resamples=2000,
        method="percentile",
        random_state=random,
    )
    assert bounds == pytest.approx(resampled.confidence_interval, abs=0.003)


def test_disagreement_regret_and_flips():
    means = {"p": (0.70, 0.75, 0.60), "q": (0.70, 0.62, 0.66)}
    result = result_of(
        {
            (population, tutor): noisy(score, 50, [ord(population), ord(tutor)])
            for population, scores in means.items()
            for tutor, score in zip("abc", scores, strict=True)
        }
    )
    assert result.conclusions["verdict"].to_list() == ["populations disagree", "worse"]
    assert "better on p; worse on q" in result.conclusions["sentence"][0]
    assert result.headline.startswith("No tutor")
    regrets = result.robustness.filter(population="p")["worst_regret"]
    assert regrets.to_list() == pytest.approx([0.05, 0.08, 0.15], abs=0.003)
    assert result.flips.rows() == [("a", "b", ["q"], ["p"]), ("b", "c", ["p"], ["q"])]


def test_the_winner_is_the_quickest_near_the_best_and_beaten_tutors_leave_the_frontier():
    tutors = {"a": (0.80, 60), "b": (0.795, 50), "c": (0.75, 30), "d": (0.74, 40)}
    result = result_of({("p", name): noisy(*each, ord(name)) for name, each in tutors.items()})
    assert result.frontier["on_frontier"].to_list() == [True, True, True, False]
    assert (result.winner, result.headline) == ("b", "b is better than a.")


def test_a_loss_that_the_average_hides_is_named():
    score, minutes = noisy(0.7, 50, 1)
    change = np.repeat([-0.04, 0.02, 0.02], STUDENTS // 3)
    result = result_of({("p", "a"): (score, minutes), ("p", "b"): (score + change, minutes)})
    assert result.conclusions["verdict"].to_list() == ["equivalent"]
    rows = result.harm.filter(tutor="b", metric="test_score")
    assert rows["difference"].to_list() == pytest.approx([-0.04, 0.02, 0.02])
    assert result.harm_warnings == [
        "b: slow learners score 4.0 points lower than under a, where the average change is +0.0."
    ]


def test_slow_learners_false_mastery_shows_unasked(cli, tmp_path):
    (tmp_path / "mixed.toml").write_text(
        """
        students = 4000
        curriculum = { skills = 4 }
        [populations.mixed]
        kind = "bkt"
        prior = 0
        learn = { choice = [0.05, 0.3] }
        guess = 0.2
        slip = 0.2
        [tutors.for-the-fast]
        tracer = { kind = "bkt", prior = 0, learn = 0.3, guess = 0.2, slip = 0.2 }
        """
    )
    printed = cli("run", "mixed.toml", "--record", "none").out
    slow, fast = ts.load_run("runs.sqlite").harm.filter(by="learning_rate", metric="false_mastery")[
        "mean"
    ]
    # The exact values, by dynamic programming.
    assert (slow, fast) == (pytest.approx(0.3648, abs=0.015), pytest.approx(0.0289, abs=0.006))
    assert f"false mastery is {slow:.1%} for slow learners, against {fast:.1%} for fast" in printed


def test_the_outcome_must_exist():
    with pytest.raises(ts.InputError, match=r"verdict.outcome: .*Did you mean 'test_score'"):
        ts.load_scenario("quickstart", {"verdict.outcome": "test_scor"})
