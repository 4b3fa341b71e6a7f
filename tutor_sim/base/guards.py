"""Checking what users' code passes to a started part. Kernels check nothing, and could crash."""

import inspect
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import numpy as np

from tutor_sim._utils.arrays import Array, check_indices
from tutor_sim.base.errors import InputError
from tutor_sim.data.curriculum import NO_SKILL

_INDICES = ("who", "skill", "skills", "item", "items")
_PER_STUDENT: dict[str, Any] = {
    **dict.fromkeys(("skill", "item", "key", "counter")),
    **dict.fromkeys(("now", "then", "odds"), np.float64),
    "correct": np.bool_,
}
"""Arguments with an entry for each of `who`, and the type that each is given."""


def guard(target: Any, owner: Any, optional: tuple[str, ...]) -> None:
    """From now on, check the arguments of `target`'s built-in methods that take `who`.

    `owner` has the curriculum and the state that they index. The `optional` indices may be −1,
    for none.
    """

    def checked(method: Callable[..., Any], signature: inspect.Signature) -> Callable[..., Any]:
        @wraps(method)
        def call(*arguments: Any, **keywords: Any) -> Any:
            given = signature.bind(target, *arguments, **keywords).arguments
            _check(given, owner, optional)
            return method(**given)

        return call

    for name, (method, signature) in _methods(target.__class__).items():
        setattr(target, name, checked(method, signature))


@cache
def _methods(cls: Any) -> dict[str, tuple[Callable[..., Any], inspect.Signature]]:
    return {
        name: (method, inspect.signature(method))
        for name in dir(cls)
        if not name.startswith("_")
        and inspect.isfunction(method := inspect.getattr_static(cls, name))
        and method.__module__.startswith("tutor_sim.")
        and "who" in inspect.signature(method).parameters
    }


def _check(given: dict[str, Any], owner: Any, optional: tuple[str, ...]) -> None:
    """Also turns lists and single values into the arrays that kernels take."""
    sizes = {"who": len(owner.state["key"])}
    sizes |= {"skill": len(owner.curriculum.skills), "item": len(owner.curriculum.items)}
    for name in _INDICES:
        if name in given:
            given[name] = indices = _whole_numbers(name, given[name])
            if name in optional:
                indices = indices[indices != NO_SKILL]
            check_indices(name, indices, sizes[name.removesuffix("s")])
    who = given["who"]
    for name in given.keys() & _PER_STUDENT:
        values = np.asarray(given[name], _PER_STUDENT[name])
        given[name] = np.full(who.shape, values) if values.size == 1 else values
    for name in given.keys() & {*_PER_STUDENT, "skills"}:
        if who.ndim != 1 or given[name].shape[: -1 if name == "skills" else None] != who.shape:
            raise InputError(f"{name} must have an entry for each of the {len(who):,} in who")


def _whole_numbers(name: str, values: Any) -> Array:
    array: Array = np.atleast_1d(values)
    if array.size and array.dtype.kind not in "iu":
        raise InputError(f"{name} must hold whole numbers, not {array.dtype}")
    return array.astype(np.int64, copy=False)
