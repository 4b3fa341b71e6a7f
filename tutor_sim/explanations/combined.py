"""Boosted trees on symbolic and text features together."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
lazy from lightgbm import Booster

from tutor_sim._utils.arrays import Floats, one_blas_thread
from tutor_sim.explanations.classifier import Classifier, Prediction
from tutor_sim.explanations.features import describe
from tutor_sim.explanations.problem import Answer, Problem, Reading
from tutor_sim.explanations.similar_answers import MOST_ANSWERS, SimilarAnswers
from tutor_sim.tracers.boosted.trees import import_lightgbm

ROUNDS = 200
BOOSTING = {
    "learning_rate": 0.06,
    "num_leaves": 15,
    "min_data_in_leaf": 5,
    "feature_fraction": 0.2,
    "extra_trees": True,
    "lambda_l2": 2,
    "max_bin": 31,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}
LEAST_MARKED, MOST_MARKS = 8, 1_000
"""A mark is a feature only if this many answers have it, and it is among the commonest."""
RARE_LABEL_BONUS = 0.25
"""The power of its frequency by which a label's probability is divided, for the sake of its F1."""


class Inputs(NamedTuple):
    whole: Floats
    by_class: Floats


class TwoStageTrees:
    """Two questions: what kind of answer is this and, if it states a class, which?"""

    def __init__(self, inputs: Sequence[Inputs], kinds: Sequence[int], stated: Sequence[Floats]):
        self._count = max(kinds) + 1
        wholes = np.array([each.whole for each in inputs])
        self._kind = _boost(wholes, kinds, objective="multiclass", num_class=max(self._count, 2))
        some = [at for at, row in enumerate(stated) if row.any()] or [0]
        rows = np.vstack([inputs[at].by_class for at in some])
        self._which = _boost(rows, np.hstack([stated[at] for at in some]), objective="binary")

    def predict(self, inputs: Inputs) -> tuple[Floats, Floats]:
        kinds = np.asarray(self._kind.predict(inputs.whole[None], num_threads=1))[0]
        return kinds[: self._count], np.asarray(self._which.predict(inputs.by_class, num_threads=1))


def _boost(features: Floats, targets: Sequence[int] | Floats, **task: object) -> Booster:
    lightgbm = import_lightgbm()
    options = {**BOOSTING, "feature_pre_filter": False, **task}
    return lightgbm.train(options, lightgbm.Dataset(features, np.asarray(targets)), ROUNDS)


class Combined(Classifier):
    """One set of trees knows nothing of any particular problem, and so serves new ones.

    Where a problem has answers, it is averaged with a second set that also hears from those.
    """

    kind = "combined"
    needs_answers = True

    @one_blas_thread()
    def fit(self, answers: Sequence[Answer]) -> Self:
        kinds = [answer.label or bool(answer.classes) for answer in answers]
        counts = Counter(kinds)
        self._kinds = sorted(counts, key=str)
        self._counts = np.array([counts[kind] for kind in self._kinds])
        codes = [self._kinds.index(kind) for kind in kinds]
        self._stating = np.bincount(codes, [bool(each.classes) for each in answers]) / self._counts
        self._most_classes = max(len(answer.classes) for answer in answers)
        marks = Counter(mark for each in answers for mark in sorted(describe(each.reading).marks))
        common = [mark for mark, count in marks.most_common(MOST_MARKS) if count >= LEAST_MARKED]
        self._marks = {mark: at for at, mark in enumerate(common)}
        inputs = [self._inputs(answer.reading) for answer in answers]
        stated = [np.array(answer.states, float) for answer in answers]
        self._general = TwoStageTrees(inputs, codes, stated)

        rows: dict[Problem, list[int]] = defaultdict(list)
        for at, answer in enumerate(answers):
            rows[answer.reading.problem].append(at)
        self._similar: dict[Problem, SimilarAnswers] = {}
        indicators = np.eye(len(self._kinds))
        for problem, own in rows.items():
            older, kept = own[:-MOST_ANSWERS], own[-MOST_ANSWERS:]
            pieces = {at: describe(answers[at].reading).pieces for at in own}
            targets = np.array([np.hstack([indicators[codes[at]], stated[at]]) for at in kept])
            similar = self._similar[problem] = SimilarAnswers([pieces[at] for at in kept], targets)
            scores = [similar.scores(pieces[at]) for at in older] + similar.left_out
            for at, each in zip(own, scores, strict=True):
                inputs[at] = self._with_scores(inputs[at], each)
        self._familiar = TwoStageTrees(inputs, codes, stated)
        return self

    def predict(self, readings: Sequence[Reading]) -> list[Prediction]:
        return [self._predict(reading) for reading in readings]

    def _predict(self, reading: Reading) -> Prediction:
        inputs = self._inputs(reading)
        kinds, which = self._general.predict(inputs)
        if similar := self._similar.get(reading.problem):
            scores = similar.scores(describe(reading).pieces)
            more_kinds, more_which = self._familiar.predict(self._with_scores(inputs, scores))
            kinds, which = (kinds + more_kinds) / 2, (which + more_which) / 2
        some = float(kinds @ self._stating) if reading.sentence.words else 0.0
        chances = some * which / which.sum() * np.clip(which.sum(), 1, self._most_classes)
        stated = chances > 0.5
        # The likeliest class need only beat "none", since its rivals may split the vote.
        stated[chances.argmax()] |= chances.max() > 1 - some
        classes = frozenset(each.name for each in compress(reading.problem.classes, stated))
        label = self._kinds[int(np.argmax(kinds / self._counts**RARE_LABEL_BONUS))]
        return Prediction(chances.tolist(), classes, label if isinstance(label, str) else None)

    def _inputs(self, reading: Reading) -> Inputs:
        description, marked = describe(reading), np.zeros(len(self._marks))
        marked[[self._marks[mark] for mark in description.marks if mark in self._marks]] = 1
        return Inputs(np.hstack([description.whole, marked]), description.by_class)

    def _with_scores(self, inputs: Inputs, scores: Floats) -> Inputs:
        of_kinds, of_classes = scores[: len(self._kinds)], scores[len(self._kinds) :]
        best = of_classes.max(axis=0)
        return Inputs(
            np.hstack([inputs.whole, of_kinds.ravel(), best]),
            np.hstack([inputs.by_class, of_classes, of_classes - best]),
        )
