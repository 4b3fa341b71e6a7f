"""Does a verdict hinge on attempts or delays that the log hardly contains?"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tutor_sim.analysis.trial import ByArm, Trial
from tutor_sim.data.arm import ArmKey, Repeat
from tutor_sim.scenario.criteria import Criteria
from tutor_sim.scenario.grounds import Grounds
from tutor_sim.stats.intervals import Interval

_STUDENTS_TO_COLLECT = 200
"""Enough to pin a share to about 3 points, on a few skills each."""


class Differences(NamedTuple):
    """From the baseline: in the outcome, and in effort as a share of the baseline's."""

    outcome: Interval
    effort: Interval

    @classmethod
    def of(cls, trial: Trial, pair: ArmKey, criteria: Criteria, among: int = 1) -> Differences:
        return cls(
            trial.difference(criteria.outcome, *pair, among=among),
            trial.difference(criteria.effort, *pair, relative=True, among=among),
        )


@dataclass(frozen=True)
class Sensitivity:
    """The arms again, under other limits and another calendar. An uncalibrated run has none."""

    grounds: Grounds = field(default_factory=Grounds)
    repeats: Mapping[Repeat, ByArm] = field(default_factory=dict)

    def under(
        self, repeat: Repeat, trial: Trial, pair: ArmKey, criteria: Criteria
    ) -> Differences | None:
        """An arm that would not change has no repeat. The fit's error is taken to be the same."""
        by_arm = self.repeats.get(repeat, {})
        if pair not in by_arm and (pair[0], trial.baseline) not in by_arm:
            return None
        return Differences.of(replace(trial, by_arm=trial.by_arm | by_arm), pair, criteria)

    def widened(
        self, outcome: Interval, trial: Trial, pair: ArmKey, criteria: Criteria
    ) -> Interval:
        """Past the log's delays, anything from none of a difference to all of it may be left."""
        sooner = self.under(Repeat.WITHIN_GAPS, trial, pair, criteria)
        if sooner is None or None in outcome:
            return outcome
        ends = [0.0, *(end for end in (*outcome, *sooner.outcome) if end is not None)]
        return Interval(outcome.mean, min(ends), max(ends))

    def share_beyond(self, pair: ArmKey, trial: Trial) -> float | None:
        """Of the two tutors' attempts, the greater share that is past half of the log's reach."""
        halved, arms = self.repeats.get(Repeat.LIMIT_HALVED, {}), (pair, (pair[0], trial.baseline))
        if not any(arm in halved for arm in arms):
            return None
        halved = trial.by_arm | halved
        totals = [
            [each[arm]["attempts"].to_numpy().sum() for each in (halved, trial.by_arm)]
            for arm in arms
        ]
        return max(max(1 - kept / whole, 0.0) if whole else 0.0 for kept, whole in totals)

    def about_delay(self) -> str:
        delay, longest = self.grounds.delay_days, self.grounds.support.gap_days
        has = f"hardly any gaps over {duration(longest)}" if longest else "no gaps in time"
        return (
            f"It hinges on what lasts for {duration(delay)}, and the log has {has}. "
            f"Test {_STUDENTS_TO_COLLECT} students {duration(delay)} after they practise."
        )

    def about_limit(self, repeat: Repeat) -> str:
        attempts = self.grounds.support.attempts or 0
        if repeat is Repeat.LIMIT_HALVED:
            return (
                f"It reverses if a skill is left after {math.ceil(attempts / 2)} attempts, so it "
                f"hinges on the few who go on. Test {_STUDENTS_TO_COLLECT} students who have."
            )
        return (
            f"It hinges on attempts past {attempts} on a skill, which the log hardly has. "
            f"Give {_STUDENTS_TO_COLLECT} students {2 * attempts} attempts, whatever their answers."
        )


def duration(days: float) -> str:
    unit, count = next(
        (
            (unit, days * per_day)
            for unit, per_day in (("day", 1), ("hour", 24))
            if days * per_day >= 1
        ),
        ("minute", max(days * 1440, 1)),
    )
    return f"{count:,.0f} {unit}{'s' * (round(count) != 1)}"
