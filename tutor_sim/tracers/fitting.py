"""What the fits of several tracers share: item names, shrinkage and the optimiser."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field

from tutor_sim.core.arrays import Floats, Ints, one_blas_thread
from tutor_sim.core.log import ResponseLog

MOST_LOGITS = 30.0
Logit = Annotated[float, Field(ge=-MOST_LOGITS, le=MOST_LOGITS)]
Objective = Callable[[Floats], tuple[float, Floats]]


class Rated(NamedTuple):
    """The items of a log that get parameters of their own.

    An item that is alone in its skill gets none: a log without items has only those, and what
    it says must be kept with the skill, to hold for that skill's items in any other curriculum.
    """

    names: list[str]
    code: Ints
    """For each item of the curriculum, its place in `names`, or else `len(names)`."""

    @classmethod
    def of(cls, log: ResponseLog, even_alone: bool = False) -> Self:
        curriculum = log.curriculum
        seen = log.item_counts > 0
        rated = seen & (curriculum.item_sums(curriculum.skill_sums(seen) > 1) + even_alone > 0)
        names = list(dict.fromkeys(curriculum.items[item] for item in np.flatnonzero(rated)))
        places = {name: place for place, name in enumerate(names)}
        return cls(names, by_name(places, curriculum.items, len(names)).astype(np.int64))

    @classmethod
    def none(cls, log: ResponseLog) -> Self:
        return cls([], np.zeros(len(log.curriculum.items), np.int64))

    def spread(self, values: Floats) -> Floats:
        """From a value for each name to one for each item, with 0 for the unrated."""
        return np.append(values, 0.0)[self.code]

    def gather(self, values: Floats) -> Floats:
        """From a value for each item to a total for each name."""
        return np.bincount(self.code, values, len(self.names) + 1)[:-1].astype(np.float64)

    def named(self, values: Floats) -> dict[str, float]:
        return dict(zip(self.names, values.round(5).tolist(), strict=True))


def by_name(values: Mapping[str, object], names: Sequence[str], default: object = 0.0) -> Floats:
    return np.array([values.get(name, default) for name in names], np.float64)


def skill_shares(log: ResponseLog) -> Floats:
    """Each skill's share of right answers, shrunk towards the whole log's."""
    curriculum, overall = log.curriculum, (log.correct.sum() + 1) / (len(log) + 2)
    answers, rights = (
        curriculum.skill_sums(np.bincount(log.item, weights, len(curriculum.items)))
        for weights in (None, log.correct)
    )
    shares: Floats = (rights + 4 * overall) / (answers + 4)
    return shares


def likeliest_variance(effects: Floats, information: Floats, variance: float) -> float:
    """How much effects truly vary, given their estimates under a normal prior of `variance`."""
    signal, fitted = effects * (information + 1 / variance), variance
    for _ in range(30):  # MacKay's fixed point, kept just clear of 0 / 0.
        # Looking past the fit's own variance would blow up on items that everyone gets right.
        precision = information + 1 / min(variance, fitted)
        squares, determined = np.sum((signal / precision) ** 2), np.sum(information / precision)
        variance = float((squares + 0.01) / (determined + 0.04))
    return variance


@one_blas_thread()
def maximise(
    objective: Objective,
    start: Floats,
    curvature: Floats,
    gain: float,
    bounds: tuple[Floats, Floats] | None = None,
) -> Floats:
    """Climb by L-BFGS until five steps together add less than `gain`.

    `objective` gives a value and its gradient. `curvature` is a rough second derivative for each
    parameter, without which rare items and common skills would want very different steps.
    """
    from scipy import optimize

    scale, losses = curvature**-0.5, []

    def loss(scaled: Floats) -> tuple[float, Floats]:
        value, gradient = objective(scaled * scale)
        return -value, -gradient * scale

    def stop_when_flat(intermediate_result: optimize.OptimizeResult) -> None:
        losses.append(intermediate_result.fun)
        if len(losses) > 5 and losses[-6] - losses[-1] < gain:
            raise StopIteration

    limits = None if bounds is None else optimize.Bounds(bounds[0] / scale, bounds[1] / scale)
    found = optimize.minimize(
        loss,
        start / scale,
        jac=True,
        method="L-BFGS-B",
        bounds=limits,
        callback=stop_when_flat,
        options={"maxiter": 1000, "maxcor": 6, "ftol": 1e-13},
    )
    return found.x * scale
