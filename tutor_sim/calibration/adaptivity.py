"""Did a log's schedule depend on its answers?

If so, fresh students cannot be given the real schedules: a long one marks a student who struggled.
"""

import numpy as np

from tutor_sim._utils.arrays import Bools, Ints
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.sequences import Sequences
from tutor_sim.data.units import MINUTE

_PLAIN_DIFFERENCE, _PLAIN_Z = 0.08, 4.0
"""A fixed design can show a few points, where weak students give up, say."""
_LONG_GAP = 60 * MINUTE
"""Far above any latency, which is longer for wrong answers under every design."""


def dependence_on_answers(log: ResponseLog) -> str:
    """How what followed a practice answer plainly depended on it. Empty if nothing did."""
    if log.is_test is not None:
        trials, _ = log.trials
        log = log.take(~np.asarray(trials.is_test))
    if not len(log):
        return ""
    found = Sequences.of(log)
    ends, item = np.roll(found.attempt, -1) == 0, log.item[found.rows]
    sequels = {"practice of the skill ends": ends}
    sequels["the same item comes again"] = ~ends & (np.roll(item, -1) == item)
    if found.gap is not None:
        sequels["the skill next comes over an hour later"] = ~ends & (
            np.roll(found.gap, -1) > _LONG_GAP
        )
    stratum = found.spread(found.skill) * found.lengths.max() + found.attempt
    for sequel, happens in sequels.items():
        # What comes next can be asked only where something does.
        rows = np.ones_like(ends) if happens is ends else ~ends
        # A design that always repeats an item, say, makes both right answers and the next repeat.
        alike = 2 * stratum + np.roll(happens, 1)
        difference, z = _mantel_haenszel(alike[rows], found.correct[rows], happens[rows])
        if abs(difference) > _PLAIN_DIFFERENCE and abs(z) > _PLAIN_Z:
            return (
                f"{sequel} {100 * abs(difference):.0f} points {'more' if z > 0 else 'less'} often "
                "after a right answer than after a wrong one"
            )
    return ""


def _mantel_haenszel(stratum: Ints, exposed: Bools, happens: Bools) -> tuple[float, float]:
    """The difference in risk within strata, and its z score."""
    stratum = np.unique(stratum, return_inverse=True)[1]
    total, ones, events, both = (
        np.bincount(stratum, counted).astype(np.float64)
        for counted in (None, exposed, happens, exposed & happens)
    )
    excess, weight = np.sum(both - ones * events / total), ones * (total - ones) / total
    variance = np.sum(weight * events * (total - events) / (total * (total - 1).clip(min=1)))
    return (float(excess / weight.sum()), float(excess / np.sqrt(variance))) if variance else (0, 0)
