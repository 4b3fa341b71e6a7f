"""Array types, and what makes array code quick: kernels, table look-ups and BLAS threads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Keys = NDArray[np.uint64]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with Numba, and cache the result.

    A kernel may call only kernels of its own file: the cache misses changes in any other.
    """
    compiled = numba.njit(function, error_model="numpy", nogil=True)
    # With no writable folder each process compiles for itself, and with the JIT off none does.
    with suppress(RuntimeError, AttributeError):
        compiled.enable_caching()
        cache = compiled._cache
        cache.save_overload = partial(_save_in_turn, cache.save_overload, Path(cache.cache_path))
    return cast(Function, compiled)


def _save_in_turn(save: Callable[..., None], folder: Path, *overload: object) -> None:
    """Two processes that save at once can leave one signature's code under another's name."""
    import filelock

    with suppress(OSError), filelock.FileLock(folder / "kernels.lock", timeout=30):
        save(*overload)


# An unsigned index spares Numba the test for counting from the end.


@kernel
def cells(table: Array, who: Ints, skill: Ints) -> Array:
    """`table[who, skill]`, several times as fast, with no check of bounds."""
    values = np.empty(len(who), table.dtype)
    for row in range(len(who)):
        values[row] = table[np.uint64(who[row]), skill[row]]
    return values


@kernel
def set_cells(table: Array, who: Ints, skill: Ints, values: Array) -> None:
    """`table[who, skill] = values`, several times as fast, with no check of bounds."""
    for row in range(len(who)):
        table[np.uint64(who[row]), skill[row]] = values[row]


@kernel
def count_in(table: Array, who: Ints, skill: Ints) -> None:
    """`table[who, skill] += 1`, several times as fast, with no check of bounds."""
    for row in range(len(who)):
        table[np.uint64(who[row]), skill[row]] += 1


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """On our small matrices, more threads only spin, and would round unlike a worker's one."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  It brings a BLAS of its own.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view
