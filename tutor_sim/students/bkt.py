"""Students as Bayesian Knowledge Tracing imagines them."""

from typing import ClassVar

import numpy as np

from tutor_sim._utils.arrays import Bools, Floats, Ints, kernel
from tutor_sim.base.parameters import StudentProbability
from tutor_sim.students.all_or_none import AllOrNone


class BktStudents(AllOrNone):
    """Know a skill or not, and guess or slip whatever the item.

    An item with several skills needs them all, and has the mean of their guesses and slips.

    Examples
    --------
    >>> students = ts.BktStudents(prior=0.3, learn={"beta": [2, 8]})
    >>> scenario = ts.load_scenario("quickstart", {"populations": {"mine": students}})
    >>> ts.run(scenario, students=25).outcomes["population"][0]
    'mine'
    """

    kind: ClassVar[str] = "bkt"

    guess: StudentProbability = 0.2
    """The chance of a right answer without the skill."""
    slip: StudentProbability = 0.1
    """The chance of a wrong answer with it."""

    def p_correct(self, who: Ints, item: Ints, now: Floats) -> Floats:
        state, knows = self.state, self.knows_all(who, item, now)
        return _p_correct(
            knows, state["guess"], state["slip"], self.curriculum.skill_table, who, item
        )

    def alike_items(self) -> Ints:
        return self.curriculum.first_with_same_skills


@kernel
def _p_correct(
    knows: Bools, guess: Floats, slip: Floats, skill_table: Ints, who: Ints, item: Ints
) -> Floats:
    p_correct = np.empty(len(who))
    for row in range(len(who)):
        student, shown = np.uint64(who[row]), np.uint64(item[row])
        known, total, count = np.float64(knows[row]), 0.0, 0
        for slot in range(skill_table.shape[1]):
            if skill_table[shown, slot] >= 0:
                cell = student, np.uint64(skill_table[shown, slot])
                total += known * (1 - slip[cell]) + (1 - known) * guess[cell]
                count += 1
        p_correct[row] = total / count
    return p_correct
