"""Students as Bayesian Knowledge Tracing imagines them."""

from typing import ClassVar

import numpy as np

from tutor_sim.core.arrays import Bools, Floats, Ints, kernel
from tutor_sim.core.parameters import StudentProbability
from tutor_sim.students.all_or_none import AllOrNone


class BktStudents(AllOrNone):
    """Know a skill or not, and guess or slip whatever the item.

    An item with several skills needs them all, and has the mean of their guesses and slips.
    """

    kind: ClassVar[str] = "bkt"

    guess: StudentProbability = 0.2
    """The chance of a right answer without the skill."""
    slip: StudentProbability = 0.1
    """The chance of a wrong answer with it."""

    def p_correct(self, who: Ints, item: Ints, now: Floats) -> Floats:
        state, skill_table = self.state, self.curriculum.skill_table
        return _p_correct(state["knows"], state["guess"], state["slip"], skill_table, who, item)

    def alike_items(self) -> Ints:
        first: dict[tuple[int, ...], int] = {}
        tags = self.curriculum.item_skills
        return np.array([first.setdefault(skills, item) for item, skills in enumerate(tags)])


@kernel
def _p_correct(
    knows: Bools, guess: Floats, slip: Floats, skill_table: Ints, who: Ints, item: Ints
) -> Floats:
    p_correct = np.empty(len(who))
    for row in range(len(who)):
        knows_all, with_skills, without, count = True, 0.0, 0.0, 0
        for slot in range(skill_table.shape[1]):
            skill = skill_table[item[row], slot]
            if skill >= 0:
                knows_all &= knows[who[row], skill]
                with_skills += 1 - slip[who[row], skill]
                without += guess[who[row], skill]
                count += 1
        p_correct[row] = (with_skills if knows_all else without) / count
    return p_correct
