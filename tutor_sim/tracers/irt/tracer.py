"""Item response theory, with a posterior over each student's ability."""

from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field

from tutor_sim._utils.arrays import Bools, Floats, Ints
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Probability, Settings
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster
from tutor_sim.tracers.fitting import FittedItems, by_name
from tutor_sim.tracers.irt import grid as irt_grid
from tutor_sim.tracers.irt.fit import LEAST_SLOPE, fit_curves
from tutor_sim.tracers.irt.grid import GRID, SHARES
from tutor_sim.tracers.tracer import Tracer

_LARGEST_LOGIT = 50
"""A curve that was written by hand could otherwise overflow the odds on the grid."""
_FLOOR_SHARE = 0.25
"""Of the median slope. With under 500 answers, the prior holds a slope above its limit."""


class Curve(NamedTuple):
    discrimination: Annotated[float, Field(gt=0, le=20)]
    difficulty: Annotated[float, Field(ge=-2000, le=2000)]
    guess: Annotated[float, Field(ge=0, lt=1)]


class IrtFit(Settings):
    items: dict[str, dict[str, Curve]]
    """By an item's first skill, and then its name."""
    skills: dict[str, Curve]
    """For items that the fit never saw."""
    pooled: Curve
    """For skills that it never saw."""

    @cached_property
    def by_item(self) -> dict[str, Curve]:
        return {item: curve for own in self.items.values() for item, curve in own.items()}


class Irt(Tracer):
    """Item response theory: one fixed, standard normal ability per student (Bock & Aitkin).

    P(correct) = guess + (1 − guess) / (1 + e^(discrimination × (difficulty − ability))). Belief
    is the probability that the student's ability would score `known_at` on the skill's items.
    It allows for no learning, so it suits tests better than practice.

    Examples
    --------
    >>> model = ts.fit(log, ts.Irt(parameters=3))
    >>> model.item_parameters.columns
    ['skill', 'item', 'discrimination', 'difficulty', 'guess']
    """

    kind: ClassVar[str] = "irt"
    follows_learning: ClassVar[bool] = False
    free_after_fit: ClassVar[tuple[str, ...]] = ("known_at",)

    parameters: Annotated[int, Field(ge=1, le=3)] = 2
    """Per item: 1 fits a difficulty, 2 adds a discrimination, and 3 a guess."""
    known_at: Probability = 0.8
    """The mean P(correct) over a skill's items that counts as knowing it."""
    fitted: IrtFit | None = None

    @property
    def needs_fit(self) -> bool:
        return self.fitted is None

    def fit(self, log: ResponseLog) -> Self:
        curriculum, fitted_items = log.curriculum, FittedItems.of(log, even_alone=True)
        curves = fit_curves(log, fitted_items, self.parameters)
        answers = log.item_counts
        weighted = [answers * fitted_items.spread(column) for column in curves.T]
        totals = np.column_stack([curriculum.skill_sums(column) for column in weighted])
        counts = curriculum.skill_sums(answers)
        seen = np.flatnonzero(counts)
        skills = _readable(totals[seen] / counts[seen, None])
        readable = _readable(curves)
        items: dict[str, dict[str, Curve]] = {}
        for item in np.flatnonzero(answers).tolist():
            own = items.setdefault(curriculum.skills[curriculum.item_skills[item][0]], {})
            own[curriculum.items[item]] = readable[fitted_items.code[item]]
        fitted = IrtFit(
            items=items,
            skills={curriculum.skills[skill]: row for skill, row in zip(seen, skills, strict=True)},
            pooled=_readable(np.sum(weighted, axis=1)[None] / len(log))[0],
        )
        return self.model_copy(update={"fitted": fitted})

    def skill_parameters(self) -> dict[str, dict[str, Any]]:
        """Each skill's average curve, and those of its items."""
        skills, items = (self.fitted.skills, self.fitted.items) if self.fitted else ({}, {})
        return {
            skill: curve._asdict()
            | {
                f"{name}_by_item": {item: own[at] for item, own in items.get(skill, {}).items()}
                for at, name in enumerate(Curve._fields)
            }
            for skill, curve in skills.items()
        }

    def at_bounds(self, curriculum: Curriculum) -> dict[str, list[str]]:
        """A slope cannot be negative, so an item with a wrong key ends up flat, and looks hard."""
        assert self.fitted
        slopes = {
            (skill, item): curve.discrimination
            for skill, own in self.fitted.items.items()
            for item, curve in own.items()
        }
        floor = max(2 * LEAST_SLOPE, _FLOOR_SHARE * float(np.median(list(slopes.values()))))
        flat: dict[str, list[str]] = {}
        for (skill, item), slope in slopes.items():
            if slope < floor:
                flat.setdefault(skill, []).append(f"discrimination of {item}")
        return flat

    def prepare(self) -> None:
        assert self.fitted
        curriculum = self.curriculum
        skills = _as_curves(by_name(self.fitted.skills, curriculum.skills, self.fitted.pooled))
        items = _as_curves(by_name(self.fitted.by_item, curriculum.items, (np.nan,) * 3))
        unseen = np.column_stack([curriculum.item_means(column) for column in skills.T])
        self.curves = np.where(np.isnan(items), unseen, items)
        pools = curriculum.pool_starts, curriculum.pool_sizes, curriculum.pool_items
        scores = irt_grid.pool_scores(self.curves, *pools)
        # Each point stands for a stretch of abilities, of which this share scores enough.
        rise = np.gradient(scores, axis=1).clip(min=1e-12)
        self.enough = (0.5 + (scores - self.known_at) / rise).clip(0, 1)

    def initial_state(self, roster: Roster) -> State:
        return {"weights": np.tile(SHARES, (len(roster), 1))}

    def predict(self, who: Ints, item: Ints, now: Floats) -> Floats:
        return irt_grid.p_correct(self.state["weights"], self.curves, who, item)

    def belief(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        return self._expected(who, self.enough[skill]).clip(max=1)

    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        irt_grid.observe(self.state["weights"], self.curves, who, item, correct)

    def ability(self, who: Ints) -> Floats:
        """Each student's expected ability, in standard deviations from the average."""
        return self._expected(who, GRID[None])

    def ability_error(self, who: Ints) -> Floats:
        """The standard deviation of what each student's ability may be."""
        return np.sqrt(self._expected(who, (GRID - self.ability(who)[:, None]) ** 2))

    def information(self, who: Ints, items: Ints, now: Floats) -> Floats:
        """Each item's Fisher information at each student's expected ability."""
        return irt_grid.information(self.ability(who), *self.curves[items].T.copy())

    def _expected(self, who: Ints, values: Floats) -> Floats:
        expected: Floats = np.sum(self.state["weights"][who] * values, axis=1)
        return expected


def _readable(curves: Floats) -> list[Curve]:
    slope, logit, guess = curves.T
    return [
        Curve(*row) for row in np.column_stack([slope, -logit / slope, guess]).round(6).tolist()
    ]


def _as_curves(readable: Floats) -> Floats:
    slope, difficulty, guess = readable.T
    return np.column_stack(
        [slope, (-slope * difficulty).clip(-_LARGEST_LOGIT, _LARGEST_LOGIT), guess]
    )
