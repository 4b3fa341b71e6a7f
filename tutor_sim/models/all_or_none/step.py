"""The known/unknown update.

At each level of ability, a skill's state is two probabilities: `doubt`, that it is not known, and
`fragile`, that it is known but was learnt since arrival, and so can be forgotten. An answer is

    faded:      doubt += fragile × (1 − retention),  fragile ×= retention
    predicted:  P = guess + (1 − slip − guess) × Π over the item's skills of (1 − doubt)
    weighed:    doubt ×= P(answer | not known) / P(answer), and fragile keeps its share of the rest
    practised:  doubt × learn moves from doubt to fragile

The functions take arrays, for the model, or lanes, for its kernels.
"""

from typing import Any

import numpy as np

from tutor_sim._utils.arrays import inline
from tutor_sim._utils.lanes import lanes
from tutor_sim.models.likelihood import Tables
from tutor_sim.models.step import LEAST_CHANCE, chance_from

PRIOR, LEARN, FIRST_LEARN, UNAIDED, AIDED = range(5)
"""The traits. The last two are the odds of a right answer without the skill, and with it."""
_LEAST_DOUBT = 1e-12
"""A doubt that reached 0 could never rise again, whatever the student went on to do."""


@inline
def faded(doubt: Any, fragile: Any, retention: Any) -> tuple[Any, Any]:
    doubt = np.minimum(
        np.maximum(doubt + fragile * (1 - retention), _LEAST_DOUBT), 1 - LEAST_CHANCE
    )
    return doubt, fragile * retention


@inline
def doubt_after(weighed: Any, learn: Any) -> Any:
    """It stops short of 1 even where nothing is learnt, since gradients divide by the rest."""
    return np.minimum(weighed * (1 - learn) + _LEAST_DOUBT, 1 - LEAST_CHANCE)


@inline
def fragile_after(doubt: Any, fragile: Any, weighed: Any, learn: Any) -> Any:
    return fragile * (1 - weighed) / (1 - doubt) + weighed * learn


@inline
def chances(tables: Tables, item: Any) -> tuple[Any, Any]:
    """Of a right answer, without the item's skills and with them."""
    traits, own = lanes(tables.traits, tables.levels), np.uint64(tables.skill_set[item])
    ease = tables.ease[item]
    return chance_from(traits[own, UNAIDED] * ease), chance_from(traits[own, AIDED] * ease)
