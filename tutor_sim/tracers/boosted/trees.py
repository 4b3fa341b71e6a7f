"""Boosted trees: grown by LightGBM, then kept and run as plain arrays.

LightGBM ends the process on a damaged model, and is slower to predict.
"""

from typing import Any, Self

import numpy as np
from pydantic import model_validator

from tutor_sim._utils.arrays import Array, Bools, Floats, kernel
from tutor_sim.base.errors import InputError
from tutor_sim.base.settings import Settings
from tutor_sim.tracers.packed import Packed

_DEPTH = 7
"""Trees are stored full, so this is part of the model file's format."""
_FORKS = 2**_DEPTH - 1
_MOST_TREES, _PATIENCE = 500, 30
"""Growing stops after this many trees that do not lower the held-out log loss."""
_LEAST_ROWS = 100
"""In a leaf, and so also on each side of the held-out split."""
_ROWS_AT_ONCE = 64
_SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.06,
    "max_depth": _DEPTH,
    "num_leaves": 64,
    "min_data_in_leaf": _LEAST_ROWS,
    "feature_fraction": 0.4,
    "lambda_l2": 30,
    "max_bin": 63,
    "bin_construct_sample_cnt": 30_000,
    "use_missing": False,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}


class Trees(Settings):
    """A row per tree. Each is full, so that fork n leads to 2n + 1 and, past its cut, 2n + 2."""

    features: Packed
    cuts: Packed
    leaves: Packed

    @model_validator(mode="after")
    def _check(self) -> Self:
        count = self.leaves.shape[:1]
        shapes = self.features.shape, self.cuts.shape, self.leaves.shape
        if shapes != ((*count, _FORKS), (*count, _FORKS), (*count, _FORKS + 1)):
            raise ValueError(f"the trees must all have a depth of {_DEPTH}")
        return self

    @classmethod
    def of(cls, roots: list[dict[str, Any]]) -> Self:
        """From LightGBM's description. A leaf that comes early fills every place below it."""
        features, cuts, leaves = np.zeros((3, len(roots), 2 * _FORKS + 1), np.float32)

        def place(tree: int, at: int, node: dict[str, Any]) -> None:
            if at >= _FORKS:
                leaves[tree, at] = node["leaf_value"]
                return
            features[tree, at] = node.get("split_feature", 0)
            cuts[tree, at] = _rounded_down(node.get("threshold", 0))
            place(tree, 2 * at + 1, node.get("left_child", node))
            place(tree, 2 * at + 2, node.get("right_child", node))

        for tree, root in enumerate(roots):
            place(tree, 0, root)
        return cls(
            features=Packed.of(features[:, :_FORKS]),
            cuts=Packed.of(cuts[:, :_FORKS]),
            leaves=Packed.of(leaves[:, _FORKS:]),
        )

    def arrays(self) -> tuple[Array, Array, Array]:
        return self.features.unpack().astype(np.uint32), self.cuts.unpack(), self.leaves.unpack()


def _rounded_down(threshold: float) -> np.float32:
    """A cut that was rounded up to a feature's value would send that value down the wrong side."""
    cut = np.float32(threshold)
    return cut if float(cut) <= threshold else np.nextafter(cut, np.float32(-np.inf))


def import_lightgbm() -> Any:
    try:
        import lightgbm
    except OSError as error:
        raise InputError(
            f"boosted trees need OpenMP: install libgomp1, or libomp on macOS ({error})"
        ) from None
    return lightgbm


def grow(values: Array, logit: Floats, correct: Bools, held_out: Bools) -> Trees:
    """Trees that correct `logit`: as many as helped the held-out rows, grown again on all."""
    lightgbm = import_lightgbm()

    if min(held_out.sum(), (~held_out).sum()) < _LEAST_ROWS:
        return Trees.of([])
    # Subsets share the bins of the whole, which take as long to find as many trees.
    whole = lightgbm.Dataset(values, correct, init_score=logit, params=_SETTINGS)
    training, checking = (whole.subset(np.flatnonzero(rows)) for rows in (~held_out, held_out))
    stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
    trial = lightgbm.train(_SETTINGS, training, _MOST_TREES, [checking], callbacks=[stop])
    booster = lightgbm.train(_SETTINGS, whole, max(trial.best_iteration, 1))
    return Trees.of([tree["tree_structure"] for tree in booster.dump_model()["tree_info"]])


@kernel
def tree_sums(features: Array, cuts: Array, leaves: Array, values: Array) -> Floats:
    """A block of rows goes down each tree side by side, as one row would wait on every load."""
    sums, at = np.zeros(len(values)), np.empty(_ROWS_AT_ONCE, np.uint32)
    for first in range(0, len(values), len(at)):
        block = values[first : first + len(at)]
        for tree in range(len(leaves)):
            at[:] = 0
            for _ in range(_DEPTH):
                for row in range(len(block)):
                    fork = at[row]
                    at[row] = 2 * fork + 1 + (block[row, features[tree, fork]] > cuts[tree, fork])
            for row in range(len(block)):
                sums[first + row] += leaves[tree, np.uint32(at[row] - _FORKS)]
    return sums
