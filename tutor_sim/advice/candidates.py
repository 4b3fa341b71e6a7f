"""The tutors that the search tries, in families that each have one dial: more practice, or less."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tutor_sim.calibration.result import Calibration

Settings = dict[str, Any]

_LIMITS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 25, 30, 40, 50, 70, 100, 150)
_THRESHOLDS = (
    0.5,
    0.55,
    0.6,
    0.65,
    0.7,
    0.75,
    0.8,
    0.84,
    0.87,
    0.9,
    0.93,
    0.95,
    0.97,
    0.98,
    0.99,
    0.995,
)
_PRICES = [float(f"{price:.3g}") for price in np.geomspace(0.2, 0.0001, 63)]
"""Each is 12% below the last."""


class Family(NamedTuple):
    is_simple: bool
    """Whether it needs no model, so that a team can adopt it by changing a number or two."""
    tutors: list[Settings]
    """From the least practice to the most."""


def families(calibration: Calibration) -> Iterator[Family]:
    """None chooses among a skill's items. A log shows which items go with success, but not that
    serving them would cause it."""
    limit, tracers = calibration.limit, calibration.planning_models
    limits, closest = [*(each for each in _LIMITS if each < limit), limit], tracers[-1]
    orders: list[Settings] = [{}]
    if calibration.schedule:
        orders.append({"sequencer": {"kind": "interleaved"}})

    # The slowest come first, so that workers finish together.
    for kind in tracers:
        for equity in (1, 0, 2.5) if kind == closest else (1,):
            planner = {"kind": "planner", "gain_floor": 0, "equity": equity}
            own = {"tracer": {"file": f"{kind}.json"}, "max_attempts": limit}
            yield Family(
                False, [own | {"sequencer": planner | {"price": each}} for each in _PRICES]
            )
    for order in orders:
        for kind in dict.fromkeys([closest, "bkt"]):
            for most in dict.fromkeys([limit, limits[len(limits) * 2 // 3]]):
                own = {"tracer": {"file": f"{kind}.json"}, "max_attempts": most} | order
                yield Family(
                    False,
                    [own | {"mastery": {"kind": "threshold", "at": at}} for at in _THRESHOLDS],
                )
        for length in range(1, 7):
            streak = {"mastery": {"kind": "streak", "length": length}} | order
            yield Family(
                True, [streak | {"max_attempts": each} for each in limits if each > length]
            )
        yield Family(
            True,
            [
                {"mastery": {"kind": "fixed", "attempts": each}, "max_attempts": each} | order
                for each in limits
            ],
        )


def in_words(tutor: Settings) -> str:
    """Such as "3 right in a row, with at most 12 attempts a skill"."""
    rule, sequencer = tutor.get("mastery", {}), tutor.get("sequencer", {})
    model = tutor.get("tracer", {}).get("file", "").removesuffix(".json")
    order = ", taking the skills in turn" if sequencer.get("kind") == "interleaved" else ""
    if sequencer.get("kind") == "planner":
        words = f"the planner on the {model} model, at a price of {sequencer['price']:g}"
    elif rule["kind"] == "fixed":
        return f"{rule['attempts']} attempt{'s' * (rule['attempts'] != 1)} on every skill{order}"
    elif rule["kind"] == "streak":
        words = f"{rule['length']} right in a row"
    elif rule["kind"] == "threshold":
        words = f"a belief of {rule['at']:g} on the {model} model"
    else:
        words = f"the rule {rule['kind']}"
    return f"{words}, with at most {tutor['max_attempts']} attempts a skill{order}"
