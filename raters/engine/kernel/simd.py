"""SIMD vectors of thirty-two single-precision numbers, as a numba extension type.

The kernels' loops are too short for LLVM's own vectoriser, and its exp and log are scalar calls: with scalars a
gradient takes ten times as long. LLVM maps these vectors to whatever the processor has: two AVX-512 registers, four of
AVX2 or eight of NEON.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, overload, register_model

from raters.engine.kernel.compiling import ADDRESS, Array, inner, intrinsic

WIDTH = 32
_INTEGER, _BYTES = ir.IntType(32), ir.IntType(8).as_pointer()
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(_INTEGER, WIDTH)
_FUSE = ("contract",)
_NEGLIGIBLE = -43.0  # exp gives 0 below this, so that no product of two results is a slow subnormal number


class VectorType(types.Type):  # type: ignore[misc]
    pass


VECTOR = VectorType("Vector")
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _operand(kind: Any) -> Any:
    return VECTOR if kind == VECTOR else types.float32


def _generator(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Gives `emit` vectors: a scalar argument is repeated."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def broadcast(value: Any) -> Any:
            first = builder.insert_element(_FLOATS(None), value, _INTEGER(0))
            return builder.shuffle_vector(first, first, _INTEGERS(None))

        return emit(builder, *(value if value.type == _FLOATS else broadcast(value) for value in arguments))

    return generate


def _unary(result: Any, emit: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return intrinsic(lambda context, value: (result(_operand(value)), _generator(emit)))


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    return intrinsic(lambda context, left, right: (VECTOR(_operand(left), _operand(right)), _generator(emit)))


def _define_operator(name: str) -> None:
    operation = _binary(lambda builder, left, right: getattr(builder, f"f{name}")(left, right, flags=_FUSE))

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba wants this signature to equal the lambda's
        return (lambda left, right: operation(left, right)) if VECTOR in (left, right) else None

    for spelling in (name, f"i{name}"):
        overload(getattr(operator, spelling), jit_options={"forceinline": True})(choose)


def _emit_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(builder.inttoptr(arguments[0], _FLOATS.as_pointer()), align=4)


def _emit_store(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    builder.store(arguments[1], builder.inttoptr(arguments[0], _FLOATS.as_pointer()), align=4)


def _emit_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [_BYTES, _INTEGER, _INTEGER, _INTEGER])
    hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
    for line in range(0, 4 * WIDTH, 64):
        address = builder.add(arguments[0], arguments[0].type(line))
        builder.call(hint, [builder.inttoptr(address, _BYTES), *map(_INTEGER, (0, 3, 1))])


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    for half in (16, 8, 4, 2, 1):
        vector = combine(vector, builder.shuffle_vector(vector, vector, _INTEGERS([i ^ half for i in range(WIDTH)])))
    return builder.extract_element(vector, _INTEGER(0))


def _multiply_add(builder: Any, left: Any, right: Any, added: Any) -> Any:
    return builder.fadd(builder.fmul(left, right, flags=_FUSE), added, flags=_FUSE)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    value = _FLOATS(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        value = _multiply_add(builder, value, x, _FLOATS(coefficient))
    return value


def _exp(builder: Any, x: Any) -> Any:
    """2ⁿ exp(r) for x = n log 2 + r ≤ 0, with n the nearest whole number."""
    whole = builder.fptosi(_multiply_add(builder, x, _FLOATS(1 / math.log(2)), _FLOATS(-0.5)), _INTEGERS)
    rest = _multiply_add(builder, builder.sitofp(whole, _FLOATS), _FLOATS(-math.log(2)), x)
    series = _polynomial(builder, rest, [1 / math.factorial(power) for power in range(7)])
    exponent = builder.shl(whole, _INTEGERS(23))
    value = builder.bitcast(builder.add(builder.bitcast(series, _INTEGERS), exponent), _FLOATS)
    return builder.select(builder.fcmp_ordered(">", x, _FLOATS(_NEGLIGIBLE)), value, _FLOATS(0.0))


def _log(builder: Any, x: Any) -> Any:
    """n log 2 + 2 artanh((m - 1) / (m + 1)) for x = 2ⁿ m > 0, with m between √½ and √2."""
    bits = builder.bitcast(x, _INTEGERS)
    exponent = builder.ashr(builder.sub(bits, _INTEGERS(0x3F3504F3)), _INTEGERS(23))
    mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, _INTEGERS(23))), _FLOATS)
    ratio = builder.fdiv(builder.fsub(mantissa, _FLOATS(1.0)), builder.fadd(mantissa, _FLOATS(1.0)))
    series = _polynomial(builder, builder.fmul(ratio, ratio), [2 / power for power in (1, 3, 5, 7)])
    return _multiply_add(builder, builder.sitofp(exponent, _FLOATS), _FLOATS(math.log(2)), builder.fmul(ratio, series))


_load = intrinsic(lambda context, address: (VECTOR(ADDRESS), _emit_load))
_store = intrinsic(lambda context, address, vector: (types.void(ADDRESS, VECTOR), _emit_store))
_prefetch = intrinsic(lambda context, address: (types.void(ADDRESS), _emit_prefetch))
repeat = _unary(VECTOR, lambda builder, vector: vector)
exp = _unary(VECTOR, _exp)
log = _unary(VECTOR, _log)
total = _unary(types.float32, lambda builder, vector: _fold(builder, vector, builder.fadd))
largest = _unary(types.float32, lambda builder, vector: _fold(builder, vector, lambda *pair: _larger(builder, *pair)))
maximum = _binary(_larger)
divide = _binary(lambda builder, left, right: builder.fdiv(left, right))
for _name in ("add", "sub", "mul"):
    _define_operator(_name)


@inner
def load(array: Array, start: int) -> Any:
    return _load(np.int64(array.ctypes.data) + 4 * start)


@inner
def store(array: Array, start: int, vector: Any) -> None:
    _store(np.int64(array.ctypes.data) + 4 * start, vector)


@inner
def prefetch(array: Array, start: int) -> None:
    _prefetch(np.int64(array.ctypes.data) + 4 * start)
