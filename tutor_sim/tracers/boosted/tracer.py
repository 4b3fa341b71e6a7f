"""Gradient-boosted trees that correct the predictions of two simpler tracers."""

from typing import ClassVar, Self

import numpy as np
from pydantic import model_validator
from scipy import special

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Settings
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster
from tutor_sim.models.all_or_none.presets import AbilityBkt
from tutor_sim.models.estimates import Estimates
from tutor_sim.models.fitter import Fit
from tutor_sim.tracers.boosted import history as past
from tutor_sim.tracers.boosted.history import History
from tutor_sim.tracers.boosted.items import ItemStatistics
from tutor_sim.tracers.boosted.trees import Trees, grow, tree_sums
from tutor_sim.tracers.elo import Elo, EloFit
from tutor_sim.tracers.predictor import Predictor
from tutor_sim.tracers.replay import predictions, replay

_FOLDS, _MOST_ROWS = 5, 1_000_000
_FEATURES = 22 + past.OVERALL_FEATURES + past.SKILL_FEATURES + past.ITEM_FEATURES


class BoostedFit(Settings):
    bkt: Estimates
    elo: EloFit
    items: ItemStatistics
    trees: Trees

    @classmethod
    def without_trees(cls, log: ResponseLog) -> Self:
        elo = Elo().estimate(log)
        items = ItemStatistics.of(log, predictions(Elo(fitted=elo), log))
        bkt = Fit.of(AbilityBkt(), log).estimates
        return cls(bkt=bkt, elo=elo, items=items, trees=Trees.of([]))

    @model_validator(mode="after")
    def _check(self) -> Self:
        AbilityBkt(fitted=self.bkt)  # Which checks the estimates.
        if not self.trees.features.indexes(_FEATURES):
            raise ValueError("a tree asks about a feature that does not exist")
        return self


class Boosted(Predictor):
    """Boosted trees over ability-BKT, Elo, the student's history and links between items.

    Belief is how far P(correct) on a typical item has come from this student's chance without the
    skill to their chance with it, both by ability-BKT, and at most ability-BKT's own belief.

    Examples
    --------
    >>> ts.fit(log, ts.Boosted())
    <boosted model of 3,000 responses>
    """

    kind: ClassVar[str] = "boosted"

    fitted: BoostedFit | None = None

    def estimate(self, log: ResponseLog) -> BoostedFit:
        """A student's features come from fits to other students, as a new student's will."""
        fitted, random = BoostedFit.without_trees(log), np.random.default_rng(0)
        if len(log.roster) < _FOLDS:
            return fitted
        fold = random.permutation(len(log.roster)) % _FOLDS
        batches = []
        for each in range(_FOLDS):
            tracer = Boosted(fitted=BoostedFit.without_trees(log.select(fold != each)))
            own = log.select(fold == each)
            sampled = random.random(len(own)) < _MOST_ROWS / len(log)
            for started, rows, who, item, now in replay(tracer, own):
                some = sampled[rows]
                logit, values = started.features(who[some], item[some], now[some])
                batches.append(
                    (values, logit, own.correct[rows[some]], np.full(len(logit), each == 0))
                )
        columns = [np.concatenate(column) for column in zip(*batches, strict=True)]
        batches.clear()
        return fitted.model_copy(update={"trees": grow(*columns)})

    def prepare(self) -> None:
        super().prepare()
        assert self.fitted
        curriculum, nobody = self.curriculum, Roster([])
        bkt = AbilityBkt().with_estimates(self.fitted.bkt)  # They have been checked.
        self.bkt = bkt.start(curriculum, nobody, checked=False)
        self.elo = Elo(fitted=self.fitted.elo).start(curriculum, nobody, checked=False)
        self.bkt.state = self.elo.state = self.state
        self.items, self.trees = self.fitted.items.tables(curriculum), self.fitted.trees.arrays()
        self.first_with_same_name = curriculum.first_with_same_name
        self.ease = special.expit(-self.elo.difficulty)
        self.skill_traits = self.bkt.by_level().mean(axis=2).T.astype(np.float32, order="C")

    def initial_state(self, roster: Roster) -> State:
        history = History.empty(len(roster), len(self.curriculum.skills))
        return self.bkt.initial_state(roster) | self.elo.initial_state(roster) | history._asdict()

    def features(self, who: Ints, item: Ints, now: Floats) -> tuple[Floats, Array]:
        """The logit that the trees start from, and what they may ask about."""
        history, ease, tables = self._history(), self.ease[item], self.items
        bkt, elo = (special.logit(each.predict(who, item, now)) for each in (self.bkt, self.elo))
        skill, belief = self._weakest_skill(who, item, now)
        answers, usual, slope, after_wrong, after_right, *setting = tables.traits[
            tables.code[item]
        ].T
        on_item = past.item_features(history, tables, who, self.first_with_same_name[item])
        columns = [
            *(bkt, elo, elo - bkt, belief, self.bkt.ability(who)),
            self.curriculum.skill_counts[item],
            *(ease, self.bkt.difficulty[item], answers, slope, slope * (elo - usual)),
            np.where(on_item[:, past.LAST_ANSWER], after_right, after_wrong),
            on_item[:, past.TIMES_ADJACENT] / (answers + 1),
            *setting,
        ]
        blocks = [
            np.array(columns).T,
            self.skill_traits[skill],
            on_item,
            past.skill_features(history, who, skill, ease, now),
            past.overall_features(history, who, self.curriculum.first_skill[item], now),
        ]
        return (bkt + elo) / 2, np.concatenate(
            blocks, axis=1, out=np.empty((len(who), _FEATURES), np.float32)
        )

    def predict(self, who: Ints, item: Ints, now: Floats) -> Floats:
        logit, values = self.features(who, item, now)
        p_correct: Floats = special.expit((logit + tree_sums(*self.trees, values)).clip(-25, 25))
        return p_correct

    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        expected, skill_table = self.elo.predict(who, item, now), self.curriculum.skill_table
        past.record(
            self._history(),
            skill_table,
            who,
            item,
            self.first_with_same_name,
            correct,
            self.ease[item],
            expected,
            now,
        )
        self.bkt.observe(who, item, correct, now)
        self.elo.observe(who, item, correct, now)

    def belief(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        """The trees rightly expect an answer just shown to be repeated, but that is not mastery."""
        return np.minimum(super().belief(who, skill, now), self.bkt.belief(who, skill, now))

    def accuracies(self, who: Ints, skill: Ints) -> Floats:
        """The student's own: the trees know that a weak student slips more, even with the skill."""
        right = self.bkt.chances(self.typical_item[skill])
        accuracies: Floats = np.sum(right * self.state["weights"][who, None], axis=2)
        return accuracies

    def _history(self) -> History:
        return History(*(self.state[name] for name in History._fields))

    def _weakest_skill(self, who: Ints, item: Ints, now: Floats) -> tuple[Ints, Floats]:
        weakest, lowest = np.empty_like(item), np.full(len(item), np.inf)
        for rows, skill in self.curriculum.skills_of(item):
            belief = self.bkt.belief(who[rows], skill, now[rows])
            weakest[rows] = np.where(belief < lowest[rows], skill, weakest[rows])
            lowest[rows] = np.minimum(belief, lowest[rows])
        return weakest, lowest
