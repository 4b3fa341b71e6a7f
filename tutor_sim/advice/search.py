"""Finding the best tutor of each family, on every population and refit that the log allows."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Bools, Floats
from tutor_sim.advice.candidates import Family, Settings
from tutor_sim.engine.simulation import simulate
from tutor_sim.engine.world import World
from tutor_sim.experiments.chunks import chunks
from tutor_sim.scenario.criteria import Criteria
from tutor_sim.scenario.refits import resampled_world
from tutor_sim.scenario.scenario import Scenario
from tutor_sim.tracers.tracer import Tracer
from tutor_sim.tutors.tutor import BatchTutor

Goal = Literal["effort", "score"]
"""What advice seeks: the least "effort" within the margin, or the best "score" in the same time.

Examples
--------
>>> import typing
>>> typing.get_args(ts.Goal)
('effort', 'score')
"""

REFITS = 10
"""The search uses these, and leaves the others for the confirmation."""
_SKILLS_PER_REFIT, _STUDENTS_PER_REFIT = 1200, (30, 250)
"""Each has as many students as are set that many skills between them, within bounds."""
_SEED_OFFSET = 2**63
"""A scenario's seed is below this, so the search's students are those of no scenario."""
_CAUTION, _CAUTION_FOR_WEAKEST = 3.0, 2.0
"""In standard errors. The first leaves room for the confirmation's wider intervals."""


class Standing(NamedTuple):
    """A tutor against the current one, on whichever population is worst for each figure."""

    effort: float
    """As a share of the current tutor's."""
    score: float
    """The difference in outcome."""
    safe_score: float
    """The least that it is likely to be, overall or for the weakest third."""


@dataclass(frozen=True)
class Bench:
    worlds: list[tuple[World, int]]
    """For each population, one in which students take its refits in blocks of so many."""
    tracers: Mapping[str, Tracer]
    """By file."""
    criteria: Criteria
    goal: Goal
    baselines: tuple[tuple[pl.DataFrame, pl.DataFrame], ...] = ()
    """For each world, the current tutor's outcomes with its limit, and with a higher one."""

    @classmethod
    def of(
        cls, scenario: Scenario, tracers: Mapping[str, Tracer], goal: Goal, longest: int
    ) -> Self:
        """`longest` is the most attempts that any of the log's students made on a skill."""
        current, worlds = next(iter(scenario.tutors.values())), []
        for name, population in scenario.populations.items():
            if fitted := scenario.refits(name):
                world = replace(
                    scenario.world(population, current), seed=scenario.seed + _SEED_OFFSET
                )
                skills = sum(world.assigned) if world.assigned else len(world.curriculum.skills)
                students = int(np.clip(_SKILLS_PER_REFIT / skills, *_STUDENTS_PER_REFIT))
                worlds.append(
                    resampled_world(
                        world, fitted.of(population, name), students, same_students=False
                    )
                )
        bench = cls(worlds, tracers, scenario.verdict, goal)
        limit = min(max(current.max_attempts, longest), 2 * current.max_attempts)
        higher = current.model_copy(update={"max_attempts": limit})
        baselines = zip(bench._outcomes(current), bench._outcomes(higher), strict=True)
        return replace(bench, baselines=tuple(baselines))

    def best_of(self, family: Family) -> tuple[Settings, Standing] | None:
        """By bisection, since both the score and the effort rise along a family.

        A tutor must keep the score, and take no longer than the current one.
        """
        low, high, found = 0, len(family.tutors), None
        while low < high:
            middle = (low + high) // 2
            standing = self.standing(family.tutors[middle])
            keeps_score, keeps_time = self._keeps(standing)
            if keeps_score and keeps_time:
                found = family.tutors[middle], standing
            elif not (keeps_score or keeps_time):
                break
            if keeps_score if self.goal == "effort" else not keeps_time:
                high = middle
            else:
                low = middle + 1
        return found

    def _keeps(self, standing: Standing) -> tuple[bool, bool]:
        return standing.safe_score >= -self.criteria.outcome_margin / 100, standing.effort <= 1

    def merit(self, standing: Standing) -> float:
        return -standing.effort if self.goal == "effort" else standing.score

    def tutor(self, settings: Settings) -> BatchTutor:
        tracer = self.tracers[settings["tracer"]["file"]] if "tracer" in settings else None
        return BatchTutor.model_validate(settings | {"tracer": tracer})

    def standing(self, settings: Settings) -> Standing:
        """The closest population comes first, and once a tutor has failed, the rest are spared."""
        efforts, scores, safe = [], [], []
        outcome, effort = self.criteria.outcome, self.criteria.effort
        for own, baselines in zip(
            self._outcomes(self.tutor(settings)), self.baselines, strict=True
        ):
            efforts.append(own[effort].to_numpy().sum() / baselines[0][effort].to_numpy().sum())
            start = own["start_score"].to_numpy().reshape(REFITS, -1)
            weakest = start <= np.quantile(start, 1 / 3, axis=1, keepdims=True)
            # Today's real limit may be higher than the log shows, and advice must hold then too.
            for baseline in baselines:
                gains = (own[outcome] - baseline[outcome]).to_numpy().reshape(REFITS, -1)
                scores.append(gains.mean())
                safe.append(_lower_bound(gains, np.ones_like(weakest), _CAUTION))
                safe.append(_lower_bound(gains, weakest, _CAUTION_FOR_WEAKEST))
            standing = Standing(float(max(efforts)), float(min(scores)), min(safe))
            if not all(self._keeps(standing)):
                break
        return standing

    def _outcomes(self, tutor: BatchTutor) -> Iterator[pl.DataFrame]:
        for world, each in self.worlds:
            world = replace(world, tutor=tutor)
            yield pl.concat(
                simulate(world, some).outcomes
                for some in chunks(world, range(REFITS * each), recorded=0)
            )


def _lower_bound(gains: Floats, counted: Bools, errors: float) -> float:
    """From refits × students. The refits' means vary through the fit, and through luck as well."""
    counts = counted.sum(axis=1)
    means = (gains * counted).sum(axis=1) / counts
    luck = gains[counted].var() / counts.mean()
    fit = max(means.var(ddof=1) - luck, 0)
    return float(means.mean() - errors * math.sqrt(fit + luck / len(means)))
