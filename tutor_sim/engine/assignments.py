"""Which skills each student is set, where a course's students do not all take the same ones."""

import numpy as np

from tutor_sim._utils.arrays import Bools
from tutor_sim._utils.draws import uniform_once, uniform_table
from tutor_sim.data.roster import Roster


def assignments(chances: list[float], roster: Roster) -> Bools:
    """Students × skills. A student who would have none gets one, at the same odds."""
    is_set = uniform_table(roster.keys, "assigned", len(chances)) < chances
    idle, shares = np.flatnonzero(~is_set.any(axis=1)), np.cumsum(np.add(chances, 1e-12))
    luck = uniform_once(roster.keys[idle], "any skill")
    is_set[idle, shares.searchsorted(shares[-1] * luck)] = True
    return is_set
