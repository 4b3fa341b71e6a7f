"""Times that SimPy can add and subtract without rounding."""

import numpy as np
import simpy

from tutor_sim._utils.arrays import Floats

TICK = 2.0**-10


def on_tick[Time: (float, Floats)](time: Time) -> Time:
    """The next whole tick, about a millisecond.

    SimPy takes delays, not times. Off the ticks, `now + (time - now)` would round in a way that
    depends on `now`, and so on other classes' events.
    """
    return np.ceil(time / TICK) * TICK  # type: ignore[no-any-return]


def until(env: simpy.Environment, time: float) -> simpy.Event:
    return env.timeout(time - env.now)
