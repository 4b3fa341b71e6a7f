"""Lanes: a few numbers that a kernel works on as one, in the processor's vector registers.

A student model does the same arithmetic at each level of ability. LLVM does not vectorise loops as
short as those, so this gives Numba a type for a whole row. Inside a kernel,

    doubt = lanes(table, like)        # `table` without its last axis, which is as long as `like`
    doubt[skill] *= 1 - learn         # every level at once

Lanes take + − × /, abs, and NumPy's minimum, maximum, exp and log, with each other and with
numbers. So a function that is written for arrays can be called on them, and reads the same.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)

_FRACTION_BITS, _EXPONENT_BIAS = 52, 1023
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12))
_ATANH_SERIES = tuple(1 / power for power in range(1, 19, 2))
"""Each is long enough for an error under 10⁻¹⁴."""


def aligned(shape: tuple[int, ...]) -> Any:
    """An empty array that starts on a cache line. A row that straddles two costs a tenth more."""
    room = np.empty(math.prod(shape) + 8)
    return np.ndarray(shape, buffer=room, offset=-room.__array_interface__["data"][0] % 64)


class Lanes(types.Type):  # type: ignore[misc]
    """They may be stored in single precision, but arithmetic is in double."""

    def __init__(self, count: int, dtype: Any = types.float64) -> None:
        self.count, self.scalar = count, dtype
        super().__init__(f"Lanes({count}, {dtype})")

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if _count(self, other) else None

    def unify(self, context: Any, other: Any) -> Any:
        return Lanes(self.count) if _count(self, other) else None


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Lanes) -> None:
        scalar = manager.lookup(kind.scalar).get_value_type()
        super().__init__(manager, kind, ir.VectorType(scalar, kind.count))


def _count(*kinds: Any) -> int:
    """Of lanes, if these are numbers and lanes that go together. Otherwise 0."""
    counts = {kind.count for kind in kinds if isinstance(kind, Lanes)}
    allowed = all(isinstance(kind, Lanes | types.Number | types.Boolean) for kind in kinds)
    return counts.pop() if allowed and len(counts) == 1 else 0


@lower_cast(types.Number, Lanes)
@lower_cast(types.Boolean, Lanes)
@lower_cast(Lanes, Lanes)
def _convert(context: Any, builder: Any, source: Any, target: Lanes, value: Any) -> Any:
    vector = context.get_value_type(target)
    if isinstance(source, Lanes):
        return (builder.fpext if target.scalar == types.float64 else builder.fptrunc)(value, vector)
    value = context.cast(builder, value, source, target.scalar)
    first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), target.count)(None))


@intrinsic
def lanes(typing: Any, table: Any, like: Any) -> Any:
    """A view of a contiguous array, with a row as each element. `like` is a tuple as long."""
    if table.layout != "C":
        return None
    view = types.Array(Lanes(len(like), table.dtype), table.ndim - 1, "A", aligned=False)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        old = context.make_array(table)(context, builder, arguments[0])
        new = context.make_array(view)(context, builder)
        shape, strides = (cgutils.unpack_tuple(builder, each) for each in (old.shape, old.strides))
        data = builder.bitcast(old.data, new.data.type)
        size = context.get_constant(types.intp, len(like) * table.dtype.bitwidth // 8)
        rows = {"shape": shape[:-1], "strides": [*strides[:-2], size], "itemsize": size}
        context.populate_array(new, data=data, meminfo=old.meminfo, **rows)
        context.nrt.incref(builder, view, new._getvalue())
        return new._getvalue()

    return view(table, like), generate


@intrinsic
def total(typing: Any, values: Lanes) -> Any:
    """The sum over the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero, name = ir.DoubleType()(0), f"llvm.vector.reduce.fadd.v{values.count}f64"
        kind = ir.FunctionType(zero.type, [zero.type, arguments[0].type])
        add = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(add, [zero, *arguments], fastmath=["reassoc", "nsz"])

    return (types.float64(Lanes(values.count)), generate) if _count(values) else None


@intrinsic
def prefetch(typing: Any, table: Any, index: Any) -> Any:
    """Have the processor start to fetch `table[index]`, an entry that will be needed soon."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places = zip(index, cgutils.unpack_tuple(builder, arguments[1]), strict=True)
        at = [context.cast(builder, place, kind, types.intp) for kind, place in places]
        array = context.make_array(table)(context, builder, arguments[0])
        entry, flag = cgutils.get_item_pointer(context, builder, table, array, at), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # To read, into the nearest cache, as data.
        builder.call(fetch, [builder.bitcast(entry, cgutils.voidptr_t), flag(0), flag(3), flag(1)])

    return types.none(table, index), generate


def _define(arity: int, emit: Callable[..., Any], *functions: Any) -> None:
    """Let `functions` take lanes. `emit(builder, *values)` gives their code."""

    def signature(*kinds: Any) -> Any:
        kind = Lanes(_count(*kinds))
        return kind(*[kind] * arity) if kind.count else None

    typers = {1: lambda a: signature(a), 2: lambda a, b: signature(a, b)}
    for function in functions:
        type_callable(function)(lambda context: typers[arity])
        lower_builtin(function, *[Lanes] * arity)(
            lambda context, builder, signature, values: emit(builder, *values)
        )


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, *values: getattr(builder, instruction)(*values, flags=["contract"])


def _first_if(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


_add, _subtract, _multiply, _divide = map(_arithmetic, ("fadd", "fsub", "fmul", "fdiv"))
_minimum, _maximum = _first_if("<"), _first_if(">")


def _polynomial(builder: Any, coefficients: tuple[float, ...], x: Any) -> Any:
    """By Estrin's scheme, whose steps can overlap. Each of Horner's waits for the one before."""
    terms = [x.type(each) for each in coefficients]
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        odd_one = terms[-1:] * (len(terms) % 2)
        terms = [_add(builder, low, _multiply(builder, high, x)) for low, high in pairs] + odd_one
        x = _multiply(builder, x, x)
    return terms[0]


def _exp(builder: Any, x: Any) -> Any:
    """e^x = 2^n × e^r, where n is whole, and r is small enough for the series."""
    number, bits = x.type, ir.VectorType(ir.IntType(64), x.type.count)
    x = _minimum(builder, _maximum(builder, x, number(-700.0)), number(700.0))
    # Adding this rounds to a whole number, and leaves the exponent of 2^n in the last bits.
    rounder = number(1.5 * 2**_FRACTION_BITS + _EXPONENT_BIAS)
    rounded = _add(builder, _multiply(builder, x, number(1 / math.log(2))), rounder)
    whole = _multiply(builder, builder.fsub(rounded, rounder), number(math.log(2)))
    power = builder.bitcast(
        builder.shl(builder.bitcast(rounded, bits), bits(_FRACTION_BITS)), number
    )
    return _multiply(
        builder, power, _polynomial(builder, _EXP_SERIES, _subtract(builder, x, whole))
    )


def _log(builder: Any, x: Any) -> Any:
    """For x > 0. With x = 2^n × m and m near 1, log x = n log 2 + 2 atanh((m − 1) / (m + 1))."""
    number, bits = x.type, ir.VectorType(ir.IntType(64), x.type.count)
    raw, shift = builder.bitcast(x, bits), bits(_FRACTION_BITS)
    whole = builder.ashr(builder.sub(raw, builder.bitcast(number(math.sqrt(0.5)), bits)), shift)
    m = builder.bitcast(builder.sub(raw, builder.shl(whole, shift)), number)
    s = builder.fdiv(builder.fsub(m, number(1.0)), builder.fadd(m, number(1.0)))
    series = _polynomial(builder, _ATANH_SERIES, builder.fmul(s, s))
    doublings = builder.fmul(builder.sitofp(whole, number), number(math.log(2)))
    return _add(builder, doublings, _multiply(builder, builder.fadd(s, s), series))


_define(2, _add, operator.add, operator.iadd)
_define(2, _subtract, operator.sub, operator.isub)
_define(2, _multiply, operator.mul, operator.imul)
_define(2, _divide, operator.truediv, operator.itruediv)
_define(2, _minimum, np.minimum)
_define(2, _maximum, np.maximum)
_define(1, lambda builder, x: builder.fneg(x), operator.neg)
_define(1, lambda builder, x: _maximum(builder, x, builder.fneg(x)), abs)
_define(1, _exp, np.exp)
_define(1, _log, np.log)
