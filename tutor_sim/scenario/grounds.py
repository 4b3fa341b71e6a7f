"""What a verdict may rest on: how far a calibrated scenario's log reaches, and what it rejects."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

from pydantic import Field

from tutor_sim.base.settings import Count, Settings
from tutor_sim.data.events import TEST_PREFIX

_REACH = 2.0
"""A delay of up to this many times the log's own still counts as supported."""
_ONE_SITTING_DAYS = 1 / 24


class Support(Settings):
    """What `calibrate` found of the log itself. A scenario has it in its `[calibration]` table.

    Examples
    --------
    >>> ts.calibrate(log, models="growth", resamples=10).support.attempts
    10
    """

    caveats: list[str] = []
    """Shown with the verdict."""
    attempts: Count | None = None
    """The attempts on a skill beyond which the log has hardly any."""
    gap_days: Annotated[float, Field(ge=0)] | None = None
    """The time between attempts on a skill beyond which it has hardly any."""
    doubts: list[str] = []
    """Reasons why the log can support no verdict at all."""
    rejected: list[str] = []
    """Populations that predict the log clearly worse than another. They are only stress tests."""


@dataclass(frozen=True)
class Grounds:
    """What an analysis must know of a scenario, which it can read from a stored one.

    Examples
    --------
    >>> ts.run("quickstart", students=10).grounds.stress_tests
    frozenset()
    """

    support: Support = field(default_factory=Support)
    stress_tests: frozenset[str] = frozenset()
    """The populations that decide nothing."""
    gradual: frozenset[str] = frozenset()
    """Those in which knowing a skill is a matter of degree."""
    delay_days: float = 0.0
    """From the middle of the course to the test that decides."""

    @classmethod
    def of(cls, scenario: Mapping[str, Any], source: object) -> Self:
        calibration = scenario.get("calibration", {})
        support = Support.read(
            {key: calibration[key] for key in Support.model_fields if key in calibration}, source
        )
        populations, variants = (
            scenario.get("populations", {}),
            scenario.get("variants", {}).get("populations", {}),
        )
        rejected = {
            name
            for name in populations
            if variants.get(name, {}).get("of", name) in support.rejected
        }
        gradual = {name for name, own in populations.items() if {"known_at", "model"} & own.keys()}
        # If a user keeps only rejected populations, those are all that there is to go on.
        stress_tests = rejected if len(rejected) < len(populations) else ()
        return cls(support, frozenset(stress_tests), frozenset(gradual), _delay_days(scenario))

    @property
    def delay_is_beyond_log(self) -> bool:
        longest = self.support.gap_days
        return longest is not None and self.delay_days > max(_REACH * longest, _ONE_SITTING_DAYS)


def _delay_days(scenario: Mapping[str, Any]) -> float:
    schedule = scenario.get("schedule") or {"sessions": 1, "every_days": 0, "start_day": 0}
    span = (schedule["sessions"] - 1) * schedule["every_days"]
    outcome = scenario.get("verdict", {}).get("outcome", "").removeprefix(TEST_PREFIX)
    if test := scenario.get("tests", {}).get(outcome):
        return float(test["day"] - schedule["start_day"] - span / 2)
    return float(span / 2 + scenario.get("post_test", {}).get("days_after", 0))
