import math

import numpy as np
import pytest
from scipy import stats

import tutor_sim as ts
from tutor_sim.analysis.power import Design, units_needed

# With no guess and no slip, a one-item test is right just when its skill was learnt.
SCENARIO = {
    "curriculum": {"skills": 1},
    "populations": {"plain": {"kind": "bkt", "prior": 0, "learn": 0.2, "guess": 0, "slip": 0}},
    "tutors": {str(count): {"mastery": {"kind": "fixed", "attempts": count}} for count in (2, 4)},
}


@pytest.mark.parametrize(("effect", "count"), [(0.2, 394), (0.5, 64), (0.8, 26), (0, None)])
def test_sizes_are_the_textbook_ones_for_a_t_test(effect, count):
    assert units_needed(effect, Design(items=1, class_size=1)) == count


def test_the_size_is_that_for_two_proportions_times_the_design_effect():
    few, many = 1 - 0.8**2, 1 - 0.8**4
    needed = 7.849 * (few * (1 - few) + many * (1 - many)) / (many - few) ** 2 + 1
    sizes = ts.power(SCENARIO, students=50_000, items=1, class_size=11, icc=0.3).sizes
    row = sizes.row(0, named=True)
    assert row["students_low"] <= math.ceil(needed) <= row["students_high"] < 1.1 * needed
    assert row["classes"] == pytest.approx(needed * (1 + 10 * 0.3) / 11 + 1, abs=2)


def test_a_short_test_needs_more_students_than_a_long_one():
    noisy = ts.load_scenario(SCENARIO, {"populations.plain.guess": 0.3})
    short, long = (ts.power(noisy, items=items).sizes["students"][0] for items in (1, 50))
    assert short > 1.3 * long


def test_the_command_explains_itself_and_refuses_nonsense(cli):
    assert "Points on a 20-item test" in cli("power", "quickstart", "--students", 200).out
    refused = cli("power", "quickstart", "--power", 80)
    assert (refused.code, "--power must be" in refused.err) == (2, True)


def test_a_test_sized_for_less_effort_and_no_loss_finds_both_four_times_in_five():
    tutors = {str(count): {"mastery": {"kind": "fixed", "attempts": count}} for count in (12, 11)}
    scenario = {"curriculum": {"skills": 2}, "populations": {"p": "bkt"}, "tutors": tutors}
    power = ts.power(scenario | {"verdict": {"outcome_margin": 10}}, students=3000)
    size, (score, effort) = power.non_inferiority["students"].item(), power.sizes.to_dicts()
    random = np.random.default_rng(0)

    def upper_bounds(row, sign):
        own, theirs = random.normal(
            [[[sign * row["difference"]]], [[0]]], row["sd"], (2, 4000, size)
        )
        return stats.ttest_ind(own, theirs, axis=1).confidence_interval().high

    found = (upper_bounds(score, -1) < 0.1) & (upper_bounds(effort, 1) < 0)
    assert found.mean() == pytest.approx(0.8, abs=0.025)
