"""The evidence that an item's key is wrong, or that its answers say nothing of the student.

A sound item is answered rightly with chance P = expit(level + slope × lift), where `lift` is the
student's (see `strength.py`). Four accounts of an item's marks are compared:

    sound                 P
    uninformative         P with a slope of 0
    key reversed          1 − P
    a distractor keyed    (1 − P) / 3: a third of wrong answers choose it

Each has a marginal likelihood, in which level and slope are summed out on a grid. The level's prior
comes from the other items of the same skill. So a key looks wrong when strong students do worse
than weak ones, or when far fewer are right than on its fellows, and most of all when both hold.
"""

from typing import NamedTuple

import numpy as np
from scipy import special
lazy from scipy import sparse

from tutor_sim._utils.arrays import Bools, Floats, Ints, one_blas_thread
from tutor_sim.auditing.groups import totals
from tutor_sim.auditing.strength import Strength

_LEVELS = np.linspace(-6, 6, 61)
_SLOPES, _SLOPE_SHARES = np.array([0.0, 0.3, 0.7, 1.1]), np.array([0.0, 0.15, 0.45, 0.4])
_UNINFORMATIVE_SHARE = 0.02
"""Of rightly keyed items. Without it, one with no slope would be called reversed half the time."""
_LIFTS = np.linspace(-4, 4, 81)
"""Answers are counted at the nearest of these, so that a likelihood is a product of matrices."""
_DISTRACTORS = 3
_FREEDOM, _LEAST_SCALE = 5, 0.4
"""Of the Student's t that is a level's prior. Its tails allow for an item that is simply hard."""
_SCALE_PER_DEVIATION, _USUAL_SCALE = 1.1, 1.0
"""The scale of that t is about its mean absolute deviation, and in real courses about a logit."""
_HALF_TRUSTED = 10
"""An item with this many answers counts as half an item, in the priors of the others."""
_ITEMS_AT_ONCE = 4096


class Evidence(NamedTuple):
    """For each item, the natural logarithm of a Bayes factor."""

    wrong_key: Floats
    uninformative: Floats


@one_blas_thread()
def evidence_of(item: Ints, correct: Bools, strength: Strength, skills: Ints) -> Evidence:
    """`item` and `correct` are by answer. `skills` has a code for each item's set of skills."""
    place = np.digitize(strength.lift, (_LIFTS[1:] + _LIFTS[:-1]) / 2) + len(_LIFTS) * correct
    counts = sparse.csr_array((strength.weight, (item, place)), (len(skills), 2 * len(_LIFTS)))
    rights, answers = (totals(item, strength.weight * each) for each in (correct, 1))
    centre, scale = _level_priors(rights, answers, skills)

    p = special.expit(_LEVELS + _SLOPES[:, None] * _LIFTS[:, None, None])
    accounts = np.stack([p, 1 - p, (1 - p) / _DISTRACTORS], axis=1)
    log_chances = np.log(np.concatenate([1 - accounts, accounts]))
    marginals = np.empty((len(skills), *accounts.shape[1:3]))  # Items × accounts × slopes.
    for first in range(0, len(skills), _ITEMS_AT_ONCE):
        rows = slice(first, first + _ITEMS_AT_ONCE)
        distance = (_LEVELS - centre[rows, None]) / scale[rows, None]
        log_prior = -(_FREEDOM + 1) / 2 * np.log1p(distance**2 / _FREEDOM)
        joint = np.tensordot(counts[rows].toarray(), log_chances, 1) + log_prior[:, None, None]
        peak = joint.max(axis=-1)  # By hand, since SciPy's logsumexp is slow on so large a table.
        marginals[rows] = peak + np.log(np.exp(joint - peak[..., None]).sum(axis=-1))

    sound, reversal, distractor = special.logsumexp(marginals, axis=-1, b=_SLOPE_SHARES).T
    flat = marginals[:, 0, 0]
    right_key = np.logaddexp(
        sound + np.log1p(-_UNINFORMATIVE_SHARE), flat + np.log(_UNINFORMATIVE_SHARE)
    )
    return Evidence(np.logaddexp(reversal, distractor) - np.log(2) - right_key, flat - sound)


def _level_priors(rights: Floats, answers: Floats, skills: Ints) -> tuple[Floats, Floats]:
    """For each item, the centre and scale of the levels of its skill's other items."""
    level, trust = (
        special.logit((rights + 0.5) / (answers + 1)),
        answers / (answers + _HALF_TRUSTED),
    )

    def mean_of_others(values: Floats, usual: float, borrowed: int) -> Floats:
        """As if the skill had `borrowed` more items, which have the `usual` value."""
        total, count = (totals(skills, each)[skills] - each for each in (trust * values, trust))
        return np.asarray((total + borrowed * usual) / (count + borrowed))

    centre = mean_of_others(level, np.average(level, weights=trust), borrowed=1)
    scale = mean_of_others(_SCALE_PER_DEVIATION * np.abs(level - centre), _USUAL_SCALE, borrowed=2)
    return centre, scale.clip(min=_LEAST_SCALE)
