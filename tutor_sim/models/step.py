"""One answer from each of some students, under any student model, in plain NumPy.

An answer is an *attempt* at each of its item's skills. Arrays have a row for each attempt, or each
answer, and a column for each level of ability. Any axes before those are carried along.
"""

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, inline
from tutor_sim.base.parts import State
from tutor_sim.data.curriculum import NO_SKILL, Curriculum
lazy from tutor_sim.models.student_model import StudentModel

Traits = SimpleNamespace
"""Arrays by name, as attributes."""

LEAST_CHANCE = 1e-9
"""No answer is ruled out, or one surprise would leave nothing to believe."""
LEAST_WEIGHT = 1e-100
"""A level whose weight reached 0 could never be believed again."""


class Answer(NamedTuple):
    """What `StudentModel.update` is told of an answer, with a row for each attempt.

    Attributes
    ----------
    correct
        Whether it was right. A study trial counts as right.
    first
        Whether it was the student's first attempt at the skill.
    failed
        The probability, given the answer, that this skill did not work: Bayes' rule applied to
        1 − `ready`. Only a model with a hidden state needs it.
    studied
        Whether it was a study trial, in which the student was shown the answer.

    Examples
    --------
    >>> ts.Answer._fields
    ('correct', 'first', 'failed', 'studied')
    """

    correct: Bools
    first: Bools
    failed: Floats
    studied: Bools


@inline
def chance_from(odds: Any) -> Any:
    return np.minimum(np.maximum(odds / (1 + odds), LEAST_CHANCE), 1 - LEAST_CHANCE)


def attempts_of(curriculum: Curriculum, item: Array) -> tuple[Ints, Ints]:
    """For each attempt, in order: the place in `item` of its answer, and its skill."""
    skills = curriculum.skill_table.take(item, axis=0)
    answer, slot = np.nonzero(skills != NO_SKILL)
    return answer, skills[answer, slot]


class Step:
    """An item needs all its skills to work, and has the mean of their traits.

    So P(correct) = p_correct(mean traits, product over the skills of ready(traits, state)).
    """

    def __init__(
        self, model: StudentModel, traits: dict[str, Array], state: State, answer: Ints
    ) -> None:
        """`answer` says which answer each attempt belongs to."""
        self._model, self._traits, self._state = model, Traits(**traits), state
        self._answer = self.starts = answer
        self._ready = all_ready = model.ready(self._traits, state)
        if len(answer) and answer[-1] < len(answer) - 1:  # Some item has several skills.
            self.starts = np.flatnonzero(np.diff(answer, prepend=-1))
            all_ready = np.multiply.reduceat(self._ready, self.starts, axis=-2)
            counts = np.bincount(answer)[:, None]
            traits = {name: self.total(values) / counts for name, values in traits.items()}
        self._item_traits = Traits(**traits)
        self.p_correct = self._p_correct(all_ready)

    def total(self, values: Array) -> Array:
        """For each answer, the sum over its attempts."""
        return np.add.reduceat(values, self.starts, axis=-2)

    def chance_of(self, correct: Bools) -> Floats:
        return np.asarray(np.abs(self.p_correct - (1.0 - correct)[:, None]))

    def state_after(self, correct: Bools, studied: Bools, first: Bools) -> State:
        """`first` has an entry for each attempt, and the others one for each answer."""
        # Bayes' rule. If this skill failed, the answer had the chance that it has with no skills.
        unaided = self._p_correct(np.zeros_like(self.p_correct))
        ratio = np.abs(unaided - (1.0 - correct)[:, None]) / self.chance_of(correct)
        ratio[..., studied, :] = 1
        failed = (1 - self._ready) * ratio.take(self._answer, axis=-2)
        column = self._answer, None
        answer = Answer(correct[column], first[:, None], failed, studied[column])
        return self._state | self._model.update(self._traits, self._state, answer)

    def _p_correct(self, ready: Floats) -> Floats:
        p_correct = self._model.p_correct(self._item_traits, ready)
        return np.minimum(np.maximum(p_correct, LEAST_CHANCE), 1 - LEAST_CHANCE)
