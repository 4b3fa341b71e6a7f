"""When each item was shown, as far as can be said without knowing how long its answer took.

Most apps stamp a row when the answer is sent. The gap since the student's previous row then holds
the answer's own latency, and wrong answers take longer. So a model must not see that gap until it
has made its prediction.
"""

import numpy as np

from tutor_sim._utils.arrays import Bools, Floats, Ints, kernel
from tutor_sim.data.units import BREAK, DAY, USUAL_ANSWER

_STEPS_PER_DOUBLING = 4
"""A break is rounded by up to 9%, so a latency hardly ever changes it."""


@kernel
def known_beforehand(gap: float) -> float:
    """Of the gap before a row that was stamped when sent, the part that is not its latency."""
    if gap <= BREAK:
        return 0.0
    steps = np.rint(_STEPS_PER_DOUBLING * np.log2(gap / DAY))
    return float(DAY * np.exp2(steps / _STEPS_PER_DOUBLING))


@kernel
def shown_times(time: Floats, sent: Bools, starts: Ints) -> Floats:
    """Within a sitting, each latency is held back until the student's next row.

    That of a sitting's first answer cannot be told from the break, so a usual one stands in.
    """
    shown = time.copy()
    for student in range(len(starts) - 1):
        held_back = USUAL_ANSWER if starts[student] < len(sent) and sent[starts[student]] else 0.0
        for row in range(starts[student] + 1, starts[student + 1]):
            gap = time[row] - time[row - 1]
            shown[row] = shown[row - 1] + held_back + (known_beforehand(gap) if sent[row] else gap)
            held_back = 0.0
            if sent[row]:
                held_back = gap if gap <= BREAK else USUAL_ANSWER
    return shown
