"""Elo ratings for students, against ratings for items that are fixed by the fit.

A student has an overall rating and one for each skill, all starting at 0. For each answer,

    logit = overall rating + mean rating over the item's skills − the item's difficulty
    residual = answer − expit(logit)

    overall rating     += (overall_early × decay + overall_lasting) × residual
    each skill's rating += (skill_early × decay + skill_lasting) × residual + practice × decay

where decay = 1 / (1 + n / 5), and n is how many answers that rating already rests on.
"""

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
from tutor_sim.tracers.fitting import SUREST_LOGIT, FittedItems, Logit, by_name, skill_shares
from tutor_sim.tracers.predictor import Predictor

_MOST_STEP = 2.0
"""In logits. The fit's raw steps are unbounded: step = this × expit(raw step)."""
_DECAY_HALVED_AFTER = 5
"""In answers. Stored steps were fitted with it, so it is part of the model file's format."""

# The priors are all normal. A raw step has variance 1, and so has a skill about the pooled value.
_USUAL_RAW_STEP = -2
"""A step of about a quarter of a logit."""
_POOLED_VARIANCE = 4
"""Wide, because a course may be very easy or very hard."""
_FIRST_ITEM_VARIANCE = 0.7
"""Only for the first round of the fit. The second uses an estimate."""

_FIRST_RAW_STEPS = (-2, -4, -2, -3, -3)
"""Where the search starts, in the order of `Steps`: lasting steps are smaller than early ones."""
_TOLERANCES = (2e-3, 5e-6)
"""For each round, in nats per answer. The first need only be good enough to give the variance."""

# Roughly what one answer adds to the diagonal of the negative Hessian, to scale the search.
_INFORMATION_ON_ITEM = 0.16
"""p (1 − p), at 80% right."""
_INFORMATION_ON_SKILL = 0.05
"""Less, because students' ratings soon absorb an error in a skill's difficulty."""
_ANSWERS_PER_STEP_INFORMATION = 500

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
    """An overall rating and one per skill, moved by each residual in shrinking steps (Pelánek).

    Belief is how far P(correct) on a typical item has come from a guess to an expert's accuracy.

    Examples
    --------
    >>> model = ts.fit(log, ts.Elo())
    >>> model.parameters.columns
    ['skill', 'difficulty', 'flags']
    """

    kind: ClassVar[str] = "elo"

    fitted: EloFit | None = None

    def estimate(self, log: ResponseLog) -> EloFit:
        """Steps and difficulties together, at the mode of the posterior. The objective is

            Σ log P(answer | the student's earlier answers)
            − ½ [Σ (raw step − usual)² + pooled² / 4 + Σ (skill − pooled)² + Σ item² / variance].

        The items' variance is estimated between two rounds of the search (empirical Bayes).
        """
        curriculum, fitted_items = log.curriculum, FittedItems.of(log)
        step_count, variance = len(Steps.model_fields), _FIRST_ITEM_VARIANCE
        cuts = np.cumsum([step_count, 1, len(curriculum.skills)])

        def unpack(vector: Floats) -> list[Floats]:
            """The steps, and the pooled, skill and item difficulties."""
            raw_steps, *difficulties = np.split(vector, cuts)
            return [_MOST_STEP * special.expit(raw_steps), *difficulties]

        def log_posterior(vector: Floats) -> tuple[float, Floats]:
            steps, pooled, skills, items = unpack(vector)
            difficulty = curriculum.item_means(skills) + fitted_items.spread(items)
            log_likelihood, by_steps, by_item = _log_likelihood(
                curriculum.skill_table,
                difficulty,
                steps,
                len(skills),
                log.starts,
                log.item,
                log.correct,
            )
            step_offsets, skill_offsets = vector[:step_count] - _USUAL_RAW_STEP, skills - pooled
            squares = (
                step_offsets**2,
                pooled**2 / _POOLED_VARIANCE,
                skill_offsets**2,
                items**2 / variance,
            )
            gradient = [
                by_steps * steps * (1 - steps / _MOST_STEP) - step_offsets,
                skill_offsets.sum() - pooled / _POOLED_VARIANCE,
                curriculum.skill_sums(by_item / curriculum.skill_counts) - skill_offsets,
                fitted_items.gather(by_item) - items / variance,
            ]
            log_prior = -sum(square.sum() for square in squares) / 2
            return log_likelihood + log_prior, np.concatenate(gradient)

        answers = log.item_counts.astype(np.float64)
        step_information = np.full(step_count, len(log) / _ANSWERS_PER_STEP_INFORMATION)
        skill_information = _INFORMATION_ON_SKILL * curriculum.skill_sums(answers)
        item_information = _INFORMATION_ON_ITEM * fitted_items.gather(answers)
        first_skills, first_items = (
            -special.logit(skill_shares(log)),
            np.zeros(len(fitted_items.names)),
        )
        vector = np.concatenate([_FIRST_RAW_STEPS, [0], first_skills, first_items])
        for tolerance in _TOLERANCES:
            curvature: list[Any] = [
                1 + step_information,
                [1 + len(curriculum.skills)],
                1 + skill_information,
                1 / variance + item_information,
            ]
            vector = maximise(
                log_posterior, vector, np.concatenate(curvature), tolerance * len(log)
            )
            steps, pooled, skills, items = unpack(vector)
            variance = likeliest_variance(items, item_information, variance)
        return EloFit(
            steps=Steps(**dict(zip(Steps.model_fields, steps.tolist(), strict=True))),
            pooled=pooled[0],
            skills=dict(zip(curriculum.skills, skills.tolist(), strict=True)),
            items=fitted_items.named(items),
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
"""Its place among a student's ratings, after those of the skills."""
_RATING, _ANSWERS = range(2)
_OVERALL_EARLY, _OVERALL_LASTING, _SKILL_EARLY, _SKILL_LASTING, _PRACTICE = range(5)


@kernel
def _chance(logit: float) -> float:
    return float(1 / (1 + np.exp(-min(max(logit, -SUREST_LOGIT), SUREST_LOGIT))))


@kernel
def _decay(answers: float) -> float:
    return _DECAY_HALVED_AFTER / (_DECAY_HALVED_AFTER + answers)


@kernel
def _p_correct(
    ratings: Floats, skill_table: Ints, difficulty: Floats, student: int, item: int
) -> float:
    total, count = 0.0, 0
    while count < skill_table.shape[1] and skill_table[item, count] >= 0:
        total += ratings[student, skill_table[item, count], _RATING]
        count += 1
    return _chance(ratings[student, _OVERALL, _RATING] + total / count - difficulty[item])


@kernel
def _predict(
    ratings: Floats, skill_table: Ints, difficulty: Floats, who: Ints, item: Ints
) -> Floats:
    p_correct = np.empty(len(who))
    for row in range(len(who)):
        p_correct[row] = _p_correct(ratings, skill_table, difficulty, who[row], item[row])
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
    """Take in answers in order, and return each one's residual."""
    residuals = np.empty(len(item))
    for row in range(len(item)):
        student, asked = who[row], item[row]
        residual = correct[row] - _p_correct(ratings, skill_table, difficulty, student, asked)
        decay = _decay(ratings[student, _OVERALL, _ANSWERS])
        step = steps[_OVERALL_EARLY] * decay + steps[_OVERALL_LASTING]
        ratings[student, _OVERALL, _RATING] += step * residual
        ratings[student, _OVERALL, _ANSWERS] += 1
        for slot in range(skill_table.shape[1]):
            skill = skill_table[asked, slot]
            if skill >= 0:
                decay = _decay(ratings[student, skill, _ANSWERS])
                step = steps[_SKILL_EARLY] * decay + steps[_SKILL_LASTING]
                ratings[student, skill, _RATING] += step * residual + steps[_PRACTICE] * decay
                ratings[student, skill, _ANSWERS] += 1
        residuals[row] = residual
    return residuals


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
    """The value, and its gradients in `steps` and in `difficulty`, by backpropagation.

    `by_x` is the derivative in x. A student's answers are taken last to first, with `by_rating`
    the derivative of the later answers' log-likelihood in each rating as this answer left it:

        by_residual = Σ by_rating × that rating's step, over the ratings that the answer moved
        by_logit = residual − by_residual × p (1 − p)
        by_rating += by_logit × that rating's weight in the logit

    The answer that was given had the chance 1 − |residual|, which also gives p (1 − p).
    """
    ratings, by_rating = np.zeros((1, skills + 1, 2)), np.zeros(skills + 1)
    by_steps, by_item, total = np.zeros(len(steps)), np.zeros(len(difficulty)), 0.0
    who = np.zeros(len(item), np.int64)  # Every student uses the one row of `ratings` in turn.
    for student in range(len(starts) - 1):
        first, last = starts[student], starts[student + 1]
        residuals = _observe(
            ratings, skill_table, difficulty, steps, who, item[first:last], correct[first:last]
        )
        for earlier in range(last - first - 1, -1, -1):
            asked, residual = item[first + earlier], residuals[earlier]
            total += np.log(1 - abs(residual))

            decay = _decay(float(earlier))
            step = steps[_OVERALL_EARLY] * decay + steps[_OVERALL_LASTING]
            by_residual = by_rating[_OVERALL] * step
            by_steps[_OVERALL_EARLY] += by_rating[_OVERALL] * residual * decay
            by_steps[_OVERALL_LASTING] += by_rating[_OVERALL] * residual
            count = 0
            while count < skill_table.shape[1] and skill_table[asked, count] >= 0:
                skill = skill_table[asked, count]
                ratings[0, skill, _ANSWERS] -= 1
                decay = _decay(ratings[0, skill, _ANSWERS])
                step = steps[_SKILL_EARLY] * decay + steps[_SKILL_LASTING]
                by_residual += by_rating[skill] * step
                by_steps[_SKILL_EARLY] += by_rating[skill] * residual * decay
                by_steps[_SKILL_LASTING] += by_rating[skill] * residual
                by_steps[_PRACTICE] += by_rating[skill] * decay
                count += 1

            by_logit = residual - by_residual * abs(residual) * (1 - abs(residual))
            by_item[asked] -= by_logit
            by_rating[_OVERALL] += by_logit
            for slot in range(count):
                by_rating[skill_table[asked, slot]] += by_logit / count

        # Only what was used is cleared, since a student may meet few of very many skills.
        for row in range(first, last):
            for slot in range(skill_table.shape[1]):
                skill = skill_table[item[row], slot]
                ratings[0, skill, _RATING] = by_rating[skill] = 0.0
        ratings[0, _OVERALL], by_rating[_OVERALL] = 0.0, 0.0
    return total, by_steps, by_item
