"""Array types, and what makes array code quick: kernels, table look-ups and BLAS threads."""

import gc
import inspect
import pickle
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import is_jitted, register_jitable
from numpy.typing import NDArray
lazy import filelock
lazy from threadpoolctl import ThreadpoolController

from tutor_sim.base.errors import InputError

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Keys = NDArray[np.uint64]

_LANES = "tutor_sim._utils.lanes"
_COMPILING: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
"""No kernel is called from C, so compiling a wrapper for that would be wasted."""

# glibc keeps for reuse only twice as much as the largest block yet freed, up to 32 MiB. Without
# this one, each wave's or pass's arrays could go back to the system, which halves its speed.
np.empty(2**25 - 2**16, np.uint8)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with Numba, and cache the result."""
    compiled = numba.njit(function, nogil=True, **_COMPILING)
    compiled.compile = collecting_afterwards()(compiled.compile)
    with suppress(RuntimeError):  # With no writable folder, each process compiles for itself.
        compiled._cache = _SafeCache(function)
    return cast(Function, compiled)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that only kernels call. It compiles sooner, with no wrapper for Python."""
    return cast(Function, register_jitable(**_COMPILING)(function))


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels call a function on numbers or lanes, which Python calls on arrays."""
    return cast(Function, register_jitable(forceinline=True, **_COMPILING)(function))


@contextmanager
def collecting_afterwards() -> Iterator[None]:
    """Numba's and SimPy's many objects set off slow collections that free little. With those put
    off, one quick one frees all that reference cycles would otherwise keep in memory."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.collect(0)
        if was_on:
            gc.enable()


class _SafeCache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache has three faults, and no public way to mend any of them."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """It would miss a change to a function that the kernel's module imports."""
        imported = self._py_func.__globals__.values()
        homes = {
            each.__module__ for each in imported if inspect.isfunction(each) or is_jitted(each)
        }
        versions = sorted(_version(home) for home in homes if home.startswith("tutor_sim."))
        return (*super()._index_key(signature, codegen), *versions, _version(_LANES))

    def load_overload(self, signature: Any, context: Any) -> Any:
        """A crash or a full disk can leave a file cut short, which Numba would never replace."""
        try:
            return super().load_overload(signature, context)
        except EOFError, pickle.UnpicklingError:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Two processes that save at once can leave one signature's code under another's name."""
        lock = filelock.FileLock(Path(self.cache_path, "kernels.lock"), timeout=30)
        with suppress(OSError, EOFError, pickle.UnpicklingError), lock:
            super().save_overload(signature, compiled)


@cache
def _version(module: str) -> int:
    path = Path(__file__).parents[2].joinpath(*module.split(".")).with_suffix(".py")
    return zlib.crc32(path.read_bytes())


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


@kernel
def extremes(values: Array) -> tuple[int, int]:
    """The least and the greatest, for a fifth of what NumPy charges to start on each."""
    least = greatest = values[0]
    for row in range(len(values)):
        least, greatest = min(least, values[row]), max(greatest, values[row])
    return least, greatest


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """On our small matrices, more threads only spin, and would round unlike a worker's one."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  It brings a BLAS of its own.

    return ThreadpoolController()


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def check_indices(name: str, indices: Array, size: int) -> None:
    """Kernels check no bounds, so whatever comes from outside is checked at the door."""
    if indices.size and not 0 <= indices.min() <= indices.max() < size:
        stray = indices[(indices < 0) | (indices >= size)].flat[0]
        raise InputError(f"{name} must be from 0 to {size - 1:,}, not {stray:,}")
