"""The base of tracers that predict answers with no hidden state of knowing."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np

from tutor_sim._utils.arrays import Floats, Ints
from tutor_sim.base.settings import Probability, Settings
from tutor_sim.data.log import ResponseLog
from tutor_sim.tracers.bkt.tracer import Bkt
from tutor_sim.tracers.fitting import skill_shares
from tutor_sim.tracers.tracer import Tracer

_LEAST_SPAN = 0.05


class Anchor(Settings):
    """What turns a prediction into a belief in one skill."""

    guess: Probability = 0.2
    slip: Probability = 0.1
    item: str | None = None
    """The skill's most typical item, which is the one asked about."""


class Predictor(Tracer):
    """Belief is how far P(correct) on a typical item has come from guess to 1 − slip.

    Those two are BKT's, fitted to the same log. P(correct) itself would never reach 0.95 for
    students who slip. Where BKT is true and the predictions are good, this belief is BKT's.
    """

    fitted: Any = None
    anchors: dict[str, Anchor] = {}
    """By skill, from the fit."""

    @abstractmethod
    def estimate(self, log: ResponseLog) -> Settings:
        """The value of `fitted` for this log."""

    @property
    def needs_fit(self) -> bool:
        return self.fitted is None

    def fit(self, log: ResponseLog) -> Self:
        fitted = self.estimate(log)
        curriculum, bkt = log.curriculum, Bkt().fit(log).skill_parameters()
        anchors = {
            skill: Anchor(guess=bkt[skill]["guess"], slip=bkt[skill]["slip"], item=item)
            for skill, item in zip(curriculum.skills, _typical_items(log), strict=True)
            if skill in bkt
        }
        return self.model_copy(update={"fitted": fitted, "anchors": anchors})

    def prepare(self) -> None:
        curriculum, usual = self.curriculum, Anchor()
        anchors = [self.anchors.get(skill, usual) for skill in curriculum.skills]
        self.ends = np.array([(anchor.guess, 1 - anchor.slip) for anchor in anchors])
        self.typical_item = np.zeros(len(anchors), np.int64)
        for skill in np.flatnonzero(curriculum.pool_sizes).tolist():
            pool = curriculum.pool(skill).tolist()
            named = (item for item in pool if curriculum.items[item] == anchors[skill].item)
            self.typical_item[skill] = next(named, pool[0])

    def belief(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        novice, expert = self.accuracies(who, skill).T
        short = expert - self.predict(who, self.typical_item[skill], now)
        belief: Floats = (1 - short / (expert - novice).clip(min=_LEAST_SPAN)).clip(0, 1)
        return belief

    def accuracies(self, who: Ints, skill: Ints) -> Floats:
        """A row for each student: P(correct) without the skill, and with it."""
        return self.ends.take(skill, axis=0)


def _typical_items(log: ResponseLog) -> list[str | None]:
    """For each skill, the item most surely as easy as the skill is, best with no other skill."""
    curriculum = log.curriculum
    answers = log.item_counts + 1e-9
    share = np.bincount(log.item, log.correct, len(answers)) / answers
    doubt = (0.2 / answers).clip(max=1) + 2 * curriculum.skill_counts
    pools = map(curriculum.pool, range(len(curriculum.skills)))
    return [
        curriculum.items[pool[np.argmin((share[pool] - usual) ** 2 + doubt[pool])]]
        if len(pool)
        else None
        for pool, usual in zip(pools, skill_shares(log), strict=True)
    ]
