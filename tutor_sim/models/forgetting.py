"""Forgetting in real time, which spaced practice slows. Every model that forgets shares it.

Of what has been learnt, the *retention* after a time t is 2^(−t/h), or 1 / (1 + t/h) under a power
law. Each attempt then multiplies the half-life h by 1 + spacing × (1 − retention), so massed
practice adds nothing to it. Neither depends on the answers.
"""

import math
from typing import Any

import numpy as np

from tutor_sim._utils.arrays import Array, Floats, Ints, inline, kernel
from tutor_sim.data.units import DAY
from tutor_sim.models.priors import Prior

FORGETTING = {
    "half_life_days": Prior(12.0, low=0.001, high=100_000, sd=3.0, off=math.inf),
    "spacing": Prior(1.6, low=0, sd=1.0, off=0.0),
}


@inline
def retention_after(seconds: float, half_life: float, power_law: bool) -> float:
    half_lives = max(seconds, 0.0) / half_life
    return 1 / (1 + half_lives) if power_law else float(np.exp2(-half_lives))


@inline
def strengthening(spacing: float, retention: float) -> float:
    """What an attempt multiplies the half-life by."""
    return 1 + spacing * (1 - retention)


def first_clocks(students: int, half_life_days: Floats) -> Floats:
    """For each student and skill: the time of the latest attempt, and the half-life in seconds.

    Before any attempt that time is infinite, so nothing has been forgotten.
    """
    clock = np.column_stack([np.full(len(half_life_days), np.inf), half_life_days * DAY])
    return np.tile(clock, (students, 1, 1))


@inline
def retention_at(clock: Floats, student: Any, skill: Any, now: float, power_law: bool) -> float:
    return retention_after(now - clock[student, skill, 0], clock[student, skill, 1], power_law)


@inline
def note_attempt(
    clock: Floats, student: Any, skill: Any, now: Any, spacing: Any, retention: Any
) -> None:
    clock[student, skill, 0] = now
    clock[student, skill, 1] *= strengthening(spacing, retention)


@kernel
def retentions(clock: Floats, who: Ints, skill: Ints, now: Floats, power_law: bool) -> Floats:
    retention = np.empty(len(who))
    for row in range(len(who)):
        retention[row] = retention_at(clock, who[row], skill[row], now[row], power_law)
    return retention


@kernel
def retention_in_log(
    previous: Array, gap: Floats, half_life_days: float, spacing: float, power_law: bool
) -> tuple[Floats, Floats]:
    """Each attempt's retention, and its gradient in `half_life_days` and `spacing`.

    `previous` is the student's last attempt at the same skill, or −1, and `gap` the seconds since.
    """
    retention, gradient = np.ones(len(gap)), np.zeros((len(gap), 2))
    # After each attempt: the half-life, and the same gradient of its logarithm.
    after = np.zeros((len(gap), 3))
    for attempt, before in enumerate(previous):
        if before < 0:
            after[attempt, 0], after[attempt, 1] = half_life_days * DAY, 1 / half_life_days
            continue
        half_life, by_first, by_spacing = after[before, 0], after[before, 1], after[before, 2]
        retention[attempt] = kept = retention_after(gap[attempt], half_life, power_law)
        slope = kept * ((1 - kept) if power_law else math.log(2) * gap[attempt] / half_life)
        gradient[attempt, 0], gradient[attempt, 1] = slope * by_first, slope * by_spacing
        factor = strengthening(spacing, kept)
        carried = 1 - spacing * slope / factor
        after[attempt, 0], after[attempt, 1] = half_life * factor, carried * by_first
        after[attempt, 2] = carried * by_spacing + (1 - kept) / factor
    return retention, gradient
