"""Maximising a log posterior, and estimating the variance of its prior."""

from collections.abc import Callable

import numpy as np
lazy from scipy import optimize

from tutor_sim._utils.arrays import Floats, one_blas_thread

WithGradient = Callable[[Floats], tuple[float, Floats]]


def likeliest_variance(effects: Floats, information: Floats, variance: float) -> float:
    """How much effects truly vary, given their estimates under a normal prior of `variance`.

    MacKay's fixed point: variance = Σ effect² / Σ the share of each that the data determine.
    """
    # Each effect's unshrunk estimate, times its information. It is the same under any prior.
    score, assumed = effects * (information + 1 / variance), variance
    for _ in range(30):
        # Effects are never unshrunk further than they were fitted: that of an item which everyone
        # gets right has no finite estimate.
        precision = information + 1 / min(variance, assumed)
        squares, determined = np.sum((score / precision) ** 2), np.sum(information / precision)
        variance = float((squares + 0.01) / (determined + 0.04))  # With no effects, a quarter.
    return variance


@one_blas_thread()
def maximise(
    objective: WithGradient,
    start: Floats,
    curvature: Floats,
    gain: float,
    bounds: tuple[Floats, Floats] | None = None,
) -> Floats:
    """Climb by L-BFGS until five steps together add less than `gain`.

    `objective` gives a value and its gradient. `curvature` is a rough second derivative for each
    parameter, without which rare items and common skills would want very different steps.
    """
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
