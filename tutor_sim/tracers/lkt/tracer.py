"""Logistic regression on named features of a student's history, and its well-known presets."""

from typing import Any, ClassVar, Self

import numpy as np
from pydantic import model_validator
from scipy import special

from tutor_sim._utils.arrays import Floats, Ints
from tutor_sim.base.settings import Settings, invalid
from tutor_sim.data.log import ResponseLog
from tutor_sim.tracers.fitting import SUREST_LOGIT, FittedItems, Logit, by_name
from tutor_sim.tracers.lkt.features import PER_SKILL, SHARED, Feature, WithFeatures
from tutor_sim.tracers.lkt.fit import Design, fit_weights, logits_of


class LktFit(Settings):
    shared: list[Logit]
    """The intercept, and then a weight for each shared column."""
    skills: dict[str, list[Logit]]
    pooled: list[Logit]
    """For skills that the fit never saw."""
    items: dict[str, Logit]


class Lkt(WithFeatures):
    """Logistic knowledge tracing: a regression on the features named (Pavlik et al.).

    An item with several skills sums their terms. Belief is how far P(correct) on a typical item
    has come from a guess to an expert's accuracy.

    Examples
    --------
    >>> model = ts.fit(log, ts.Lkt(features=["skill", "total_counts"]))
    >>> model.parameters.columns
    ['skill', 'ease', 'flags']
    """

    kind: ClassVar[str] = "lkt"

    fitted: LktFit | None = None

    @model_validator(mode="after")
    def _check_fit(self) -> Self:
        if (fitted := self.fitted) is not None:
            widths = {len(weights) for weights in (fitted.pooled, *fitted.skills.values())}
            shared, per_skill = len(self.columns(SHARED)), len(self.columns(PER_SKILL))
            if widths != {per_skill} or len(fitted.shared) != 1 + shared:
                raise invalid([(("fitted",), "the weights do not match the features")])
        return self

    def estimate(self, log: ResponseLog) -> LktFit:
        tags = log.curriculum.skill_counts.astype(np.int64)[log.item]
        widths = 1 + len(self.columns(SHARED)), len(self.columns(PER_SKILL))
        design = Design.empty(tags, *widths, np.float32)
        for _, rows, _, piece in self.model_copy(update={"fitted": None}).designs(log):
            design.fill(rows, piece)
        fitted_items = FittedItems.of(log) if "item" in self.features else FittedItems.none(log)
        shared, pooled, skills, items = fit_weights(log, design, fitted_items)
        return LktFit(
            shared=shared.tolist(),
            skills=dict(zip(log.curriculum.skills, skills.tolist(), strict=True)),
            pooled=pooled.tolist(),
            items=fitted_items.named(items),
        )

    def skill_parameters(self) -> dict[str, dict[str, Any]]:
        """An ease includes the intercept, and so is the logit of a first answer on the skill."""
        if self.fitted is None:
            return {}
        columns, intercept = self.columns(PER_SKILL), self.fitted.shared[0]
        return {
            skill: {
                name: weight + intercept * (name == "ease")
                for name, weight in zip(columns, weights, strict=True)
            }
            for skill, weights in self.fitted.skills.items()
        }

    def prepare(self) -> None:
        super().prepare()
        if (fitted := self.fitted) is not None:
            self.shared_weights = np.array(fitted.shared)
            self.skill_weights = by_name(fitted.skills, self.curriculum.skills, fitted.pooled)
            self.item_weights = by_name(fitted.items, self.curriculum.items)

    def predict(self, who: Ints, item: Ints, now: Floats) -> Floats:
        return self._p_correct(item, self.design(who, item, now))

    def predictions(self, log: ResponseLog) -> Floats:
        p_correct = np.empty(len(log))
        for started, rows, item, design in self.designs(log):
            p_correct[rows] = started._p_correct(item, design)
        return p_correct

    def _p_correct(self, item: Ints, design: Design) -> Floats:
        weights = self.shared_weights, self.skill_weights, self.item_weights
        logit = logits_of(*design, self.curriculum.skill_table, item, *weights)
        p_correct: Floats = special.expit(logit.clip(-SUREST_LOGIT, SUREST_LOGIT))
        return p_correct


class Afm(Lkt):
    """The additive factors model: an ease and a learning rate for each skill (Cen et al.).

    New students have no intercept of their own, so answers do not matter. Belief is how far
    P(correct) has come from a guess to an expert's accuracy.

    Examples
    --------
    >>> model = ts.fit(log, ts.Afm())
    >>> model.parameters.columns
    ['skill', 'ease', 'opportunities', 'flags']
    """

    kind: ClassVar[str] = "afm"

    features: list[Feature] = ["skill", "opportunities"]
    """What the regression uses."""


class Pfa(Lkt):
    """Performance factors analysis: right and wrong answers so far on each skill (Pavlik et al.).

    Belief is how far P(correct) has come from a guess to an expert's accuracy.

    Examples
    --------
    >>> model = ts.fit(log, ts.Pfa())
    >>> model.parameters.columns
    ['skill', 'ease', 'wrong', 'right', 'flags']
    """

    kind: ClassVar[str] = "pfa"

    features: list[Feature] = ["skill", "skill_counts"]
    """What the regression uses."""


class Das3h(Lkt):
    """Item and skill ease, with answers in the last hour, day, week and month (Choffin et al.).

    Belief is how far P(correct) on a typical item has come from a guess to an expert's accuracy.

    Examples
    --------
    >>> ts.fit(log, ts.Das3h())
    <das3h model of 3,000 responses>
    """

    kind: ClassVar[str] = "das3h"

    features: list[Feature] = ["item", "skill", "skill_counts", "skill_recent"]
    """What the regression uses."""


class BestLr(Lkt):
    """Item and skill ease, with answers so far on the item, skill and course (Gervet et al.).

    Belief is how far P(correct) on a typical item has come from a guess to an expert's accuracy.

    Examples
    --------
    >>> ts.fit(log, ts.BestLr())
    <best-lr model of 3,000 responses>
    """

    kind: ClassVar[str] = "best-lr"

    features: list[Feature] = ["item", "skill", "skill_counts", "item_counts", "total_counts"]
    """What the regression uses."""
