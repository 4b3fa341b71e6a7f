"""How good a set of predictions is."""

import numpy as np

from tutor_sim.core.arrays import Bools, Floats


def auc(outcome: Bools, p: Floats) -> float | None:
    """The chance that a true outcome is ranked above a false one. None if all are the same."""
    true, false = np.sort(p[outcome]), np.sort(p[~outcome])
    if not (len(true) and len(false)):
        return None
    below, not_above = np.searchsorted(false, true), np.searchsorted(false, true, "right")
    return float((below.sum() + not_above.sum()) / (2 * len(true) * len(false)))


def scores(outcome: Bools, p: Floats) -> dict[str, float | None]:
    mse = float(np.mean((p - outcome) ** 2))
    return {
        "auc": auc(outcome, p),
        "rmse": mse**0.5,
        "mse": mse,
        "error_rate": float(np.mean((p >= 0.5) != outcome)),
        "log_loss": float(-np.log(np.where(outcome, p, 1 - p).clip(min=1e-15)).mean()),
    }
