"""What every classifier does, and the ones that only look up or match."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Self

from tutor_sim.explanations.problem import Answer, Reading


class Prediction(NamedTuple):
    probabilities: Sequence[float]
    """One for each of the problem's classes. A matcher gives the grade of its match."""
    classes: frozenset[str]
    label: str | None = None

    @classmethod
    def above(cls, least: float, reading: Reading, probabilities: Sequence[float]) -> Self:
        pairs = zip(reading.problem.classes, probabilities, strict=True)
        return cls(probabilities, frozenset(each.name for each, p in pairs if p >= least))


class Classifier(ABC):
    kind: ClassVar[str]
    needs_answers: ClassVar[bool] = False

    def __init__(self, threshold: float):
        self.threshold = threshold
        """The similarity at which two facts are taken to match."""

    def fit(self, answers: Sequence[Answer]) -> Self:
        return self

    @abstractmethod
    def predict(self, readings: Sequence[Reading]) -> list[Prediction]: ...


class Majority(Classifier):
    """The problem's commonest set of classes, or none if it has no answers."""

    kind = "majority"
    needs_answers = True

    def fit(self, answers: Sequence[Answer]) -> Self:
        self._counts: dict[str, Counter[frozenset[str]]] = defaultdict(Counter)
        for answer in answers:
            self._counts[answer.reading.problem.name][answer.classes] += 1
        return self

    def predict(self, readings: Sequence[Reading]) -> list[Prediction]:
        predictions = []
        for problem in (reading.problem for reading in readings):
            counts = self._counts.get(problem.name) or Counter([frozenset[str]()])
            shares = [
                sum(count for classes, count in counts.items() if each.name in classes)
                / counts.total()
                for each in problem.classes
            ]
            predictions.append(Prediction(shares, counts.most_common(1)[0][0]))
        return predictions


class Direct(Classifier):
    """Matches against each class's own facts."""

    kind = "direct"

    def predict(self, readings: Sequence[Reading]) -> list[Prediction]:
        return [Prediction.above(self.threshold, each, each.direct) for each in readings]


class Radius0(Classifier):
    """Matches into the closure, and reads the classes of the matched facts."""

    kind = "radius0"

    def predict(self, readings: Sequence[Reading]) -> list[Prediction]:
        return [Prediction.above(self.threshold, each, each.radius0) for each in readings]


class Radius1(Classifier):
    """As radius0, with the facts that are one inference away."""

    kind = "radius1"

    def predict(self, readings: Sequence[Reading]) -> list[Prediction]:
        return [Prediction.above(self.threshold, each, each.radius1) for each in readings]
