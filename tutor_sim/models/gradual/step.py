"""The gradual update.

At each level of ability, a skill's state is how much has been `learnt`, which fades with time.
Every attempt adds to it, whatever the answer. There are two scales:

    in logits:   ready = logistic(start + learnt − difficulty),   learnt += step
    in chances:  ready = start + (1 − start) × learnt,            learnt += (1 − learnt) × step

P(correct) = (1 − slip) × Π ready. The functions take arrays, or lanes in a kernel.
"""

from typing import Any

import numpy as np

from tutor_sim._utils.arrays import inline
from tutor_sim.models.step import LEAST_CHANCE

START, STEP, FIRST_STEP, SLIP = range(4)
"""The traits."""


@inline
def ready(start: Any, learnt: Any, difficulty: Any, in_logits: bool) -> Any:
    if in_logits:
        return 1 / (1 + np.exp(-np.maximum(start + learnt - difficulty, -30.0)))
    return start + (1 - start) * learnt


@inline
def practised(learnt: Any, step: Any, in_logits: bool) -> Any:
    return learnt + step * (1 - learnt * (not in_logits))


@inline
def p_correct(slip: Any, all_ready: Any) -> Any:
    return np.minimum(np.maximum((1 - slip) * all_ready, LEAST_CHANCE), 1 - LEAST_CHANCE)
