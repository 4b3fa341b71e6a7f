"""How strong a student was at each answer, judged only by their answers to *other* items.

Students of a tutor meet different items, so a share right would not do. A regression on skill,
item and student gives each answer the chance p that an average student would have had. Over any
set of a student's answers,

    standing = Σ (answer − p) / (Σ p (1 − p) + 1)

is then one Newton step towards their ability, in logits. On a quiz that everyone finished, it is
the score on the rest of the quiz, but for its origin and unit.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from tutor_sim._utils.arrays import Array, Floats, Ints, kernel
from tutor_sim.auditing.groups import centred, pair_codes, totals
from tutor_sim.auditing.regression import Term, ridge_logistic
from tutor_sim.data.log import ResponseLog

_NEIGHBOURS, _DECAY = 10, 0.8
"""The answers on either side that count as near, and what each step away leaves of their weight."""


class Strength(NamedTuple):
    """Each has an entry for each answer."""

    overall: Floats
    """The student's standing on all other items."""
    lift: Floats
    """What is known of the student adds this many logits, beside others who met the item."""
    weight: Floats
    """Below 1 where a student answered the item several times, since those answers are alike."""


def strength_of(log: ResponseLog, item: Ints) -> Strength:
    """`item` is each answer's, with one code for each name."""
    skills = log.curriculum.first_with_same_skills[log.item]
    intercept = Term.shared(len(log))
    terms = [intercept, Term(skills), Term(item), Term(log.student)]
    weights, logit = ridge_logistic(log.correct, terms)
    usual_logit = logit - weights[-1][log.student]
    p = special.expit(usual_logit)
    residual, information = log.correct - p, p * (1 - p)
    same_item, same_skills = pair_codes(log.student, item), pair_codes(log.student, skills)

    def standing(group: Array) -> Floats:
        own = pair_codes(group, same_item)
        residuals, informations = (
            totals(group, each)[group] - totals(own, each)[own] for each in (residual, information)
        )
        return np.asarray(residuals / (informations + 1))

    signs = [
        standing(log.student),
        standing(same_skills),
        _nearby_standing(log.starts, item, residual, information),
        np.log1p(_earlier_answers(same_item)),
        np.log1p(_earlier_answers(same_skills)),
    ]
    # How much each sign matters differs from course to course, so the log itself is asked.
    terms = [Term.shared(len(log), each) for each in (*signs, usual_logit)]
    worths, _ = ridge_logistic(log.correct, [*terms, intercept])
    lift = np.column_stack(signs) @ np.concatenate(worths[: len(signs)])
    weight: Floats = 1 / np.sqrt(np.bincount(same_item)[same_item])
    return Strength(signs[0], centred(lift, item, weight), weight)


@kernel
def _nearby_standing(starts: Ints, item: Ints, residual: Floats, information: Floats) -> Floats:
    standing, weights = np.empty(len(item)), _DECAY ** np.arange(-1.0, _NEIGHBOURS)
    for student in range(len(starts) - 1):
        first, end = starts[student], starts[student + 1]
        for row in range(first, end):
            residuals, informations = 0.0, 1.0
            for other in range(max(first, row - _NEIGHBOURS), min(end, row + _NEIGHBOURS + 1)):
                if item[other] != item[row]:
                    residuals += weights[abs(other - row)] * residual[other]
                    informations += weights[abs(other - row)] * information[other]
            standing[row] = residuals / informations
    return standing


@kernel
def _earlier_answers(code: Ints) -> Ints:
    earlier, seen = np.empty(len(code), np.int64), np.zeros(code.max() + 1, np.int64)
    for row in range(len(code)):
        earlier[row] = seen[code[row]]
        seen[code[row]] += 1
    return earlier
