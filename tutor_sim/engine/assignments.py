"""Which skills each student is set, where a course's students do not all take the same ones."""

import numpy as np

from tutor_sim._utils.arrays import Bools
from tutor_sim._utils.draws import uniform_once
from tutor_sim.data.roster import Roster


def assignments(chances: list[float], roster: Roster) -> Bools:
    """Students × skills. A student who would have none gets one, at the same odds."""
    luck = [uniform_once(roster.keys, "assigned", skill) for skill in range(len(chances))]
    is_set, shares = np.column_stack(luck) < chances, np.cumsum(np.add(chances, 1e-12))
    idle = np.flatnonzero(~is_set.any(axis=1))
    is_set[idle, shares.searchsorted(shares[-1] * uniform_once(roster.keys[idle], "any skill"))] = (
        True
    )
    return is_set
