"""How good a set of predictions is, as a whole and in groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.tracers.replay import log_losses

SCORES = ("auc", "rmse", "mse", "error_rate", "log_loss")
FALSE_POSITIVE_RATES = np.linspace(0, 1, 101).round(2)
CALIBRATION_BINS = 10

# The columns of a tally. All are sums, so the tallies of several splits can be added.
_COLUMNS = _COUNT, _TRUE, _PREDICTED, _SQUARED, _ERRORS, _SURPRISE, _ORDERED, _PAIRS = range(8)


@dataclass(frozen=True)
class Scored:
    """Outcomes, and the chance that each was given of being true."""

    outcome: Bools
    p: Floats

    def tally(self, group: Array, groups: int) -> Floats:
        """A row of sums for each group, which `from_tally` turns into scores."""
        return self._walk(group, groups)[0]

    def overall(self) -> dict[str, float | None]:
        figures = from_tally(self._whole[0])
        return {name: defined(figures[name][0]) for name in SCORES}

    def calibration(self) -> Floats:
        """The tally of each of some equal ranges of p."""
        bins = np.minimum(self.p * CALIBRATION_BINS, CALIBRATION_BINS - 1)
        return self.tally(bins, CALIBRATION_BINS)

    def roc(self) -> Floats:
        """The true positive rate at each of FALSE_POSITIVE_RATES."""
        outcome, p = self.outcome[self._order[::-1]], self.p[self._order[::-1]]
        ends = np.flatnonzero(np.diff(p, append=-1))
        true = np.append(0, outcome.cumsum()[ends])
        false = np.append(0, ends + 1) - true
        if not (true[-1] and false[-1]):
            return np.full(len(FALSE_POSITIVE_RATES), np.nan)
        rates: Floats = np.interp(FALSE_POSITIVE_RATES, false / false[-1], true / true[-1])
        return rates

    def influence(self, group: Array, groups: int) -> Floats:
        """How far each group moves each of SCORES, to first order.

        If groups are independent, the squares sum to the score's variance. For AUC this is
        DeLong's method, with clusters.
        """
        (tally, below), outcome = self._whole, self.outcome
        whole = {name: values[0] for name, values in from_tally(tally).items()}
        count, true = tally[0, _COUNT], tally[0, _TRUE]
        own = self.tally(group, groups)
        mse, error_rate, log_loss = (
            (own[:, column] - own[:, _COUNT] * whole[name]) / count
            for name, column in zip(SCORES[2:], (_SQUARED, _ERRORS, _SURPRISE), strict=True)
        )
        ordered = np.bincount(group, np.where(outcome, below, true - below), groups)
        pairs = own[:, _TRUE] * (count - true) + (own[:, _COUNT] - own[:, _TRUE]) * true
        auc = ratio(ordered - pairs * whole["auc"], tally[0, _PAIRS])
        rmse = mse / max(2 * whole["rmse"], 1e-300)
        return np.column_stack([auc, rmse, mse, error_rate, log_loss])

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(self.p)

    @cached_property
    def _sorted(self) -> tuple[Bools, Floats, Floats]:
        outcome, p = self.outcome[self._order], self.p[self._order]
        return outcome, p, log_losses(outcome, p)

    @cached_property
    def _whole(self) -> tuple[Floats, Floats]:
        tally, in_order = self._walk(np.zeros(len(self.p), np.int32), 1)
        below = np.empty_like(in_order)
        below[self._order] = in_order
        return tally, below

    def _walk(self, group: Array, groups: int) -> tuple[Floats, Floats]:
        tally, below = np.zeros((groups, len(_COLUMNS))), np.empty(len(group))
        _add_up(*self._sorted, group.astype(np.int32, copy=False)[self._order], tally, below)
        tally[:, _PAIRS] = tally[:, _TRUE] * (tally[:, _COUNT] - tally[:, _TRUE])
        return tally, below


@kernel
def _add_up(
    outcome: Bools, p: Floats, loss: Floats, group: Array, tally: Floats, below: Floats
) -> None:
    """Walk up the sorted predictions.

    `below` gets, for each, how many of its group with the other outcome are lower. A tie is half.
    """
    first = 0
    while first < len(p):
        end = first + 1
        while end < len(p) and p[end] == p[first]:
            end += 1
        for i in range(first, end):
            true, count = tally[group[i], _TRUE], tally[group[i], _COUNT]
            below[i] = (count - true if outcome[i] else true) / 2
        for i in range(first, end):
            tally[group[i], _COUNT] += 1
            tally[group[i], _TRUE] += outcome[i]
            tally[group[i], _PREDICTED] += p[i]
            tally[group[i], _SQUARED] += (p[i] - outcome[i]) ** 2
            tally[group[i], _ERRORS] += (p[i] >= 0.5) != outcome[i]
            tally[group[i], _SURPRISE] += loss[i]
        for i in range(first, end):
            true, count = tally[group[i], _TRUE], tally[group[i], _COUNT]
            below[i] += (count - true if outcome[i] else true) / 2
            tally[group[i], _ORDERED] += below[i] * outcome[i]
        first = end


def from_tally(tally: Floats) -> dict[str, Array]:
    """Each row's figures. NaN where one is undefined."""
    count = tally[:, _COUNT]
    mse = ratio(tally[:, _SQUARED], count)
    return {
        "responses": count.astype(np.int64),
        "observed": ratio(tally[:, _TRUE], count),
        "predicted": ratio(tally[:, _PREDICTED], count),
        "auc": ratio(tally[:, _ORDERED], tally[:, _PAIRS]),
        "rmse": np.sqrt(mse),
        "mse": mse,
        "error_rate": ratio(tally[:, _ERRORS], count),
        "log_loss": ratio(tally[:, _SURPRISE], count),
    }


def calibration_error(tally: Floats) -> float:
    """The mean gap between predicted and observed, over the bins of `Scored.calibration`."""
    return float(abs(tally[:, _TRUE] - tally[:, _PREDICTED]).sum() / tally[:, _COUNT].sum())


def ratio(top: Array, bottom: Array | float) -> Floats:
    quotient: Floats = top / np.where(bottom == 0, np.nan, bottom)
    return quotient


def defined(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def scores(outcome: Bools, p: Floats) -> dict[str, float | None]:
    return Scored(outcome, p).overall()
