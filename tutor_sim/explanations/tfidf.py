"""The text-only baseline."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
lazy from sklearn.feature_extraction.text import TfidfVectorizer
lazy from sklearn.linear_model import LogisticRegression
lazy from sklearn.pipeline import make_pipeline, make_union
lazy from sklearn.preprocessing import Normalizer

from tutor_sim._utils.arrays import one_blas_thread
from tutor_sim.explanations.classifier import Classifier, Prediction
from tutor_sim.explanations.parser import MOST_CHARACTERS
from tutor_sim.explanations.problem import Answer, Problem, Reading

CUTOFFS = np.linspace(0.05, 1, 20)
"""The cosines that are tried, as the least at which a reference is taken."""
_WEIGHT = 100
"""Of each answer. It weakens the penalty, whose own setting varies with scikit-learn's version."""


class Tfidf(Classifier):
    """Logistic regression for each problem, on the word and letter n-grams of its answers.

    Its references count as answers too. A problem with no answers takes the nearest reference,
    above a cosine that is fitted on the others.
    """

    kind = "tfidf"
    needs_answers = True

    @one_blas_thread()
    def fit(self, answers: Sequence[Answer]) -> Self:
        self._answers: dict[Problem, list[Answer]] = defaultdict(list)
        for answer in answers:
            self._answers[answer.reading.problem].append(answer)
        words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\w+|^")
        letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True)
        texts = _texts([answer.reading for answer in answers])
        texts += [text for problem in self._answers for text in _references(problem)]
        self._vectors = make_pipeline(make_union(words, letters), Normalizer()).fit(texts)
        self._models = {problem: self._regression(problem) for problem in self._answers}
        right = np.zeros(len(CUTOFFS))
        for problem, own in self._answers.items():
            for answer, row in zip(own, self._cosines([a.reading for a in own]), strict=True):
                nearest = problem.classes[int(np.argmax(row))].name
                is_taken = max(row) >= CUTOFFS
                right += np.where(is_taken, nearest in answer.classes, not answer.classes)
        self._cutoff = CUTOFFS[right.argmax()]
        return self

    def predict(self, readings: Sequence[Reading]) -> list[Prediction]:
        predictions = {}
        groups: dict[Problem, list[Reading]] = defaultdict(list)
        for reading in readings:
            groups[reading.problem].append(reading)
        for problem, own in groups.items():
            names = [each.name for each in problem.classes]
            if problem in self._models:
                model, used, sets = self._models[problem]
                holds = np.array([[name in classes for name in names] for classes in sets])
                chances = model.predict_proba(self._vectors.transform(_texts(own))[:, used])
                for reading, row in zip(own, chances, strict=True):
                    predictions[reading] = Prediction((row @ holds).tolist(), sets[row.argmax()])
            else:
                for reading, row in zip(own, self._cosines(own), strict=True):
                    nearest = [names[int(np.argmax(row))]] if max(row) >= self._cutoff else []
                    predictions[reading] = Prediction(row, frozenset(nearest))
        return [predictions[reading] for reading in readings]

    def _regression(self, problem: Problem) -> tuple[Any, Any, list[frozenset[str]]]:
        """The model, the columns that it uses, and the set of classes for each of its outcomes."""
        own = self._answers[problem]
        texts = [*_texts([answer.reading for answer in own]), *_references(problem), ""]
        targets = [answer.classes for answer in own]
        targets += [*(frozenset([each.name]) for each in problem.classes), frozenset()]
        sets = list(dict.fromkeys(targets))
        vectors = self._vectors.transform(texts)
        used = np.unique(vectors.indices)
        model, outcomes = LogisticRegression(max_iter=500), list(map(sets.index, targets))
        return model.fit(vectors[:, used], outcomes, sample_weight=_WEIGHT), used, sets

    def _cosines(self, readings: Sequence[Reading]) -> list[list[float]]:
        references = self._vectors.transform(_references(readings[0].problem))
        return list((self._vectors.transform(_texts(readings)) @ references.T).toarray().tolist())


def _texts(readings: Sequence[Reading]) -> list[str]:
    return [reading.sentence.text[:MOST_CHARACTERS] for reading in readings]


def _references(problem: Problem) -> list[str]:
    return [each.reference.text for each in problem.classes]
