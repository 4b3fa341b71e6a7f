"""What a simulation expected of a tutor, kept so that a real test can be held against it."""

from typing import Self

from tutor_sim.analysis.result import RunResult
from tutor_sim.base.settings import Settings


class Prediction(Settings):
    """A tutor's simulated differences from a baseline. A real test's report shows them.

    Examples
    --------
    >>> result = ts.run("quickstart", students=50)
    >>> prediction = ts.Prediction.of(result, "ten-each")
    >>> prediction.baseline, list(prediction.differences)
    ('bkt-95', ['attempts', 'minutes', 'test_score'])
    """

    baseline: str
    """The other tutor's name."""
    differences: dict[str, tuple[float, float, float]]
    """By metric: the difference, low and high, in the units of `RunResult.comparisons`."""

    @classmethod
    def of(cls, result: RunResult, tutor: str, population: str | None = None) -> Self | None:
        """On one population, by default the first. The baseline itself has none."""
        population = population or next(iter(result.arms))[0]
        rows = result.comparisons.filter(tutor=tutor, population=population).drop_nulls()
        differences = {
            metric: (difference, low, high)
            for metric, difference, low, high in rows["metric", "difference", "low", "high"].rows()
            if metric in ("attempts", "minutes") or metric.startswith("test")
        }
        return cls(baseline=rows["baseline"][0], differences=differences) if differences else None
