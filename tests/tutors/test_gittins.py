"""The planner's closed form, against sums over every history of answers."""

import numpy as np
import pytest
from scipy import optimize, special

from tutor_sim.tutors.sequencers.gittins import LONGEST_STREAK, useful_share

# Doubt, learn, guess and slip.
CASES = np.random.default_rng(0).uniform([0.001, 0.03, 0.02, 0.01], [1, 0.5, 0.45, 0.25], (60, 4))
CASES[::2, 0] /= 20  # The planner stops where the doubt is small, so that is where it matters.
UNKNOWN = 0


def share_under_rule(k, doubt, learn, guess, slip):
    """Rule k as a Markov chain on (right answers still needed, whether the skill is known)."""
    right, learning = np.array([guess, 1 - slip]), np.array([[1 - learn, learn], [0, 1]])
    moves = np.zeros((k + 1, 2, k + 1, 2))
    for needed in range(1, k + 1):
        moves[needed, :, needed - 1] += right[:, None] * learning
        moves[needed, :, k] += (1 - right[:, None]) * learning
    start = np.zeros((k + 1, 2))
    start[1] = doubt, 1 - doubt
    visits = np.linalg.solve(np.eye(start.size) - moves.reshape(start.size, -1).T, start.ravel())
    attempts = visits.reshape(start.shape)[1:]
    return attempts[:, UNKNOWN].sum() / attempts.sum()


def share_under_best_rule(doubt, learn, guess, slip):
    """The true index: the price at which the first attempt just pays, by backward induction."""
    log_odds = special.logit(doubt) + np.arange(-500, 701) / 50
    doubts = special.expit(log_odds)
    right = doubts * guess + (1 - doubts) * (1 - slip)
    branches = [
        (chance, special.logit(doubts * if_unknown / chance * (1 - learn)))
        for chance, if_unknown in ((right, guess), (1 - right, 1 - guess))
    ]

    def profit(price):
        value = np.zeros(len(doubts))
        for _ in range(150):
            later = value.clip(min=0)
            value = doubts - price + sum(p * np.interp(to, log_odds, later) for p, to in branches)
        return value[500]

    return optimize.brentq(profit, 0, 1, xtol=1e-6)


def test_the_closed_form_is_the_best_of_its_rules():
    longest_used = 0
    for case in CASES:
        shares = [case[0], *(share_under_rule(k, *case) for k in range(1, LONGEST_STREAK + 1))]
        assert useful_share(*case) == pytest.approx(max(shares), rel=1e-9)
        longest_used = max(longest_used, np.argmax(shares))
    assert longest_used >= 4


def test_it_is_a_close_lower_bound_on_the_true_index():
    ratios = np.array([useful_share(*case) / share_under_best_rule(*case) for case in CASES])
    assert 0.85 < ratios.min() <= ratios.max() < 1.001
    assert np.median(ratios) > 0.99


@pytest.mark.parametrize("case", [(1, 0, 0, 0), (0.5, 0, 0, 0), (0.5, 1, 1, 1), (0.5, 0, 1, 0)])
def test_certain_answers_give_a_share(case):
    assert case[0] <= useful_share(*map(float, case)) <= 1
