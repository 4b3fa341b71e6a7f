"""Elo ratings for students, against ratings for items that are fixed by the fit."""

from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field
from scipy import special

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Settings
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster
from tutor_sim.stats.optimiser import likeliest_variance, maximise
from tutor_sim.tracers.fitting import FittedItems, Logit, by_name, skill_shares
from tutor_sim.tracers.predictor import Predictor

_MOST_STEP = 2.0
Step = Annotated[float, Field(ge=0, le=10)]


class Steps(Settings):
    """After n answers, a rating moves by its step × (answer − prediction).

    The step is lasting + early / (1 + n / 5).
    """

    overall_early: Step
    overall_lasting: Step
    skill_early: Step
    skill_lasting: Step
    practice: Step
    """A skill's rating also gains this / (1 + n / 5), whatever the answer."""


class EloFit(Settings):
    steps: Steps
    pooled: Logit
    """The difficulty of a skill that the fit never saw."""
    skills: dict[str, Logit]
    items: dict[str, Logit]
    """Added to the mean difficulty of the item's skills."""


class Elo(Predictor):
    """An overall rating and one per skill, moved by each surprise in shrinking steps (Pelánek).

    Belief is how far P(correct) on a typical item has come from a guess to an expert's accuracy.
    """

    kind: ClassVar[str] = "elo"

    fitted: EloFit | None = None

    def estimate(self, log: ResponseLog) -> EloFit:
        """Steps and difficulties together, by the likelihood of the online predictions."""
        curriculum, rated = log.curriculum, FittedItems.of(log)
        counts = curriculum.skill_counts
        answers = log.item_counts.astype(np.float64)
        cuts, variance = np.cumsum([5, 1, len(curriculum.skills)]), 0.7

        def unpack(vector: Floats) -> list[Floats]:
            steps, *difficulties = np.split(vector, cuts)
            return [_MOST_STEP * special.expit(steps), *difficulties]

        def posterior(vector: Floats) -> tuple[float, Floats]:
            steps, pooled, skills, items = unpack(vector)
            difficulty = curriculum.item_means(skills) + rated.spread(items)
            value, by_steps, by_item = _log_likelihood(
                curriculum.skill_table,
                difficulty,
                steps,
                len(skills),
                log.starts,
                log.item,
                log.correct,
            )
            apart, unusual = skills - pooled, vector[:5] + 2
            squares = unusual**2, pooled**2 / 4, apart**2, items**2 / variance
            return value - sum(square.sum() for square in squares) / 2, np.concatenate(
                [
                    by_steps * steps * (1 - steps / _MOST_STEP) - unusual,
                    apart.sum() - pooled / 4,
                    curriculum.skill_sums(by_item / counts) - apart,
                    rated.gather(by_item) - items / variance,
                ]
            )

        by_skill, by_item = 0.05 * curriculum.skill_sums(answers), 0.16 * rated.gather(answers)
        shared = [1 + len(log) / 500] * 5 + [1 + len(by_skill)]
        vector = np.concatenate(
            [[-2, -4, -2, -3, -3, 0], -special.logit(skill_shares(log)), 0 * by_item]
        )
        for gain in (2e-3, 5e-6):
            curvature = np.concatenate([shared, 1 + by_skill, 1 / variance + by_item])
            vector = maximise(posterior, vector, curvature, gain * len(log))
            steps, pooled, skills, items = unpack(vector)
            variance = likeliest_variance(items, by_item, variance)
        return EloFit(
            steps=Steps(**dict(zip(Steps.model_fields, steps.tolist(), strict=True))),
            pooled=pooled[0],
            skills=dict(zip(curriculum.skills, skills.tolist(), strict=True)),
            items=rated.named(items),
        )

    def skill_parameters(self) -> dict[str, dict[str, Any]]:
        skills = self.fitted.skills if self.fitted else {}
        return {skill: {"difficulty": difficulty} for skill, difficulty in skills.items()}

    def prepare(self) -> None:
        super().prepare()
        assert self.fitted
        curriculum, fitted = self.curriculum, self.fitted
        skills = by_name(fitted.skills, curriculum.skills, fitted.pooled)
        self.difficulty = curriculum.item_means(skills) + by_name(fitted.items, curriculum.items)
        self.steps = np.array(list(fitted.steps.model_dump().values()))

    def initial_state(self, roster: Roster) -> State:
        """For each skill and then overall: the rating, and the answers that it rests on."""
        return {"ratings": np.zeros((len(roster), len(self.curriculum.skills) + 1, 2))}

    def predict(self, who: Ints, item: Ints, now: Floats) -> Floats:
        skill_table = self.curriculum.skill_table
        return _predict(self.state["ratings"], skill_table, self.difficulty, who, item)

    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        ratings, skill_table = self.state["ratings"], self.curriculum.skill_table
        _observe(ratings, skill_table, self.difficulty, self.steps, who, item, correct)


_OVERALL = -1


@kernel
def _chance(logit: float) -> float:
    return float(1 / (1 + np.exp(-min(max(logit, -25.0), 25.0))))


@kernel
def _freshness(answers: float) -> float:
    return 5 / (5 + answers)


@kernel
def _expect(
    ratings: Floats, skill_table: Ints, difficulty: Floats, student: int, item: int
) -> float:
    total, count = 0.0, 0
    while count < skill_table.shape[1] and skill_table[item, count] >= 0:
        total += ratings[student, skill_table[item, count], 0]
        count += 1
    return _chance(ratings[student, _OVERALL, 0] + total / count - difficulty[item])


@kernel
def _predict(
    ratings: Floats, skill_table: Ints, difficulty: Floats, who: Ints, item: Ints
) -> Floats:
    p_correct = np.empty(len(who))
    for row in range(len(who)):
        p_correct[row] = _expect(ratings, skill_table, difficulty, who[row], item[row])
    return p_correct


@kernel
def _observe(
    ratings: Floats,
    skill_table: Ints,
    difficulty: Floats,
    steps: Floats,
    who: Ints,
    item: Array,
    correct: Bools,
) -> Floats:
    """Take in answers in order, and return each one's surprise."""
    surprises = np.empty(len(item))
    for row in range(len(item)):
        student, asked = who[row], item[row]
        surprise = correct[row] - _expect(ratings, skill_table, difficulty, student, asked)
        fresh = _freshness(ratings[student, _OVERALL, 1])
        ratings[student, _OVERALL, 0] += (steps[0] * fresh + steps[1]) * surprise
        ratings[student, _OVERALL, 1] += 1
        for slot in range(skill_table.shape[1]):
            skill = skill_table[asked, slot]
            if skill >= 0:
                fresh = _freshness(ratings[student, skill, 1])
                step, practice = steps[2] * fresh + steps[3], steps[4] * fresh
                ratings[student, skill, 0] += step * surprise + practice
                ratings[student, skill, 1] += 1
        surprises[row] = surprise
    return surprises


@kernel
def _log_likelihood(
    skill_table: Ints,
    difficulty: Floats,
    steps: Floats,
    skills: int,
    starts: Ints,
    item: Array,
    correct: Bools,
) -> tuple[float, Floats, Floats]:
    """The value, and from a backward pass its gradient in `steps` and in `difficulty`."""
    ratings, pull = np.empty((1, skills + 1, 2)), np.empty(skills + 1)
    by_steps, by_item, total = np.zeros(len(steps)), np.zeros(len(difficulty)), 0.0
    alone = np.zeros(len(item), np.int64)
    for student in range(len(starts) - 1):
        first, last = starts[student], starts[student + 1]
        ratings[:], pull[:] = 0.0, 0.0
        surprises = _observe(
            ratings, skill_table, difficulty, steps, alone, item[first:last], correct[first:last]
        )
        for step in range(last - first - 1, -1, -1):
            asked, surprise, fresh = item[first + step], surprises[step], _freshness(float(step))
            total += np.log(1 - abs(surprise))
            by_surprise, count = pull[_OVERALL] * (steps[0] * fresh + steps[1]), 0
            by_steps[0] += pull[_OVERALL] * surprise * fresh
            by_steps[1] += pull[_OVERALL] * surprise
            while count < skill_table.shape[1] and skill_table[asked, count] >= 0:
                skill = skill_table[asked, count]
                ratings[0, skill, 1] -= 1
                fresh, count = _freshness(ratings[0, skill, 1]), count + 1
                by_surprise += pull[skill] * (steps[2] * fresh + steps[3])
                by_steps[2] += pull[skill] * surprise * fresh
                by_steps[3] += pull[skill] * surprise
                by_steps[4] += pull[skill] * fresh
            by_logit = surprise - by_surprise * abs(surprise) * (1 - abs(surprise))
            by_item[asked] -= by_logit
            pull[_OVERALL] += by_logit
            for slot in range(count):
                pull[skill_table[asked, slot]] += by_logit / count
    return total, by_steps, by_item
