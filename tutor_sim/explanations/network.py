"""Bayesian networks over the closure, in which a class is the OR of hidden instances.

Every fact is observed, which cuts the rule nodes off from the classes. So inference is closed-form:
a class is absent with probability ∏(1 − weight × θ) over its instances. θ is an instance's row of a
probability table, and its weight is the chance that the match that chose the row is real.
"""

from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from tutor_sim._utils.arrays import Bools, Floats, Ints
from tutor_sim.explanations.classifier import Classifier, Prediction
from tutor_sim.explanations.facts import Fact
from tutor_sim.explanations.problem import Answer, Reading

NOISE = 0.1
"""Before training, the chance that an instance is not the OR of its facts."""
PRIOR_ANSWERS = 1.0
"""The weight of a row's prior, which keeps a row that is seldom seen from reaching 0 or 1."""
MOST_STEPS = 200
LEAST_GAIN = 1e-6
"""Per class and answer."""


class Instance(NamedTuple):
    of: int
    """Which of the problem's classes."""
    row: Hashable
    prior: float
    weight: float = 1.0


class NoisyOr(Classifier):
    def __init__(self, threshold: float):
        super().__init__(threshold)
        self.table: dict[Hashable, float] = {}
        self.objectives: list[float] = []
        """The log-likelihood plus the log-prior, before each step of EM."""

    @abstractmethod
    def instances(self, reading: Reading) -> Iterator[Instance]: ...

    def posteriors(self, reading: Reading) -> list[float]:
        absent = [1.0] * len(reading.problem.classes)
        for of, row, prior, weight in self.instances(reading):
            absent[of] *= 1 - weight * self.table.get(row, prior)
        return [1 - chance for chance in absent]

    def predict(self, readings: Sequence[Reading]) -> list[Prediction]:
        return [Prediction.above(0.5, each, self.posteriors(each)) for each in readings]

    def fit(self, answers: Sequence[Answer]) -> Self:
        rows: dict[Hashable, tuple[int, float]] = {}
        present: list[bool] = []
        cells = []
        for answer in answers:
            for of, row, prior, weight in self.instances(answer.reading):
                index, _ = rows.setdefault(row, (len(rows), prior))
                cells.append((len(present) + of, index, weight))
            present += answer.states
        if cells:
            cases, indices, weights = map(np.array, zip(*cells, strict=True))
            priors = np.array([prior for _, prior in rows.values()])
            theta = self._maximise(np.array(present), cases, indices, weights, priors)
            self.table = dict(zip(rows, theta.tolist(), strict=True))
        return self

    def _maximise(
        self, present: Bools, case: Ints, row: Ints, weight: Floats, prior: Floats
    ) -> Floats:
        """θ, by EM. `case` says which class of which answer each instance belongs to.

        The E step gives the chance, given its class's label, that an instance fired and that its
        match was real. The M step sets a row's θ to fired over matched, each with its prior added.
        """
        explained = present & (np.bincount(case, minlength=len(present)) > 0)
        theta, self.objectives = prior, []
        for step in range(MOST_STEPS):
            on = weight * theta[row]
            log_absent = np.bincount(case, np.log1p(-on), len(present))
            chance = np.where(explained, -np.expm1(log_absent), 1.0)
            log_prior = prior * np.log(theta) + (1 - prior) * np.log1p(-theta)
            likelihood = log_absent[~present].sum() + np.log(chance).sum()
            self.objectives.append(float(likelihood + PRIOR_ANSWERS * log_prior.sum()))
            if step and self.objectives[-1] - self.objectives[-2] < LEAST_GAIN * len(present):
                break
            fired = np.where(present[case], on / chance[case], 0.0)
            matched = fired + (1 - fired) * (weight - on) / (1 - on)
            theta = (np.bincount(row, fired) + PRIOR_ANSWERS * prior) / (
                np.bincount(row, matched) + PRIOR_ANSWERS
            )
        return theta


class Trained(NoisyOr):
    """The paper's network: each instance has a table over its facts, which starts as a noisy OR."""

    kind = "bn"
    needs_answers = True

    def instances(self, reading: Reading) -> Iterator[Instance]:
        seen = {fact for fact, grade in reading.grades.items() if grade >= self.threshold}
        for of, each in enumerate(reading.problem.classes):
            for number, facts in enumerate(each.instances):
                parents = tuple([fact in seen for fact in facts])
                row = reading.problem.name, of, number, parents
                yield Instance(of, row, 1 - NOISE if any(parents) else NOISE)


class Untrained(Trained):
    kind = "bn-untrained"
    needs_answers = False

    def fit(self, answers: Sequence[Answer]) -> Self:
        return self


class Pooled(NoisyOr):
    """Adds neighbours as instances, and takes the grade of a match as soft evidence.

    A row depends only on how a class was reached, so training carries over to new problems.
    """

    PRIORS = {"stated": 0.95, "instance": 0.8, "neighbour": 0.3}
    """Before training, the chance of a class that is reached in each way."""
    RIVALLED, DENIED = 0.4, 0.7
    """Factors on that, if a rival class has its words, and if the text denies a true fact."""
    LEAK = 0.01
    """The chance of a class with no match at all."""

    def instances(self, reading: Reading) -> Iterator[Instance]:
        ways = list(zip(reading.direct, reading.radius0, reading.radius1, strict=True))
        denied = any(match.grade >= self.threshold for match in reading.denials)
        claimed: set[Fact] = set()
        for of, grades in sorted(enumerate(ways), key=lambda pair: pair[1], reverse=True):
            yield Instance(of, "leak", self.LEAK)
            # Classes that rest on the same words are rivals, and the best match leads.
            sources = {match.said for match in reading.support[of]}
            leads = not sources <= claimed
            claimed |= sources
            discount = (1 if leads else self.RIVALLED) * (self.DENIED if denied else 1)
            closest = 0.0
            for (way, prior), grade in zip(self.PRIORS.items(), grades, strict=True):
                # A looser way counts only if it finds more, so one match is not counted thrice.
                if grade > closest:
                    yield Instance(of, (way, leads, denied), prior * discount, grade**2)
                    closest = grade


class Shared(NoisyOr):
    """The improved network: each class's tables start from those pooled over all problems."""

    kind = "bn-shared"

    def __init__(self, threshold: float):
        super().__init__(threshold)
        self.pooled = Pooled(threshold)

    def fit(self, answers: Sequence[Answer]) -> Self:
        self.pooled.fit(answers)
        return super().fit(answers)

    def instances(self, reading: Reading) -> Iterator[Instance]:
        for of, row, prior, weight in self.pooled.instances(reading):
            own = reading.problem.name, of, row
            yield Instance(of, own, self.pooled.table.get(row, prior), weight)
