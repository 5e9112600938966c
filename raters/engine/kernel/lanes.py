"""Thirty-two single-precision numbers at a time, for numba.

The kernels' loops are too short for LLVM's own vectoriser, and its exp and log are scalar calls. LLVM maps these
vectors to whatever the processor has: two AVX-512 registers, four of AVX2 or eight of NEON.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from raters.engine.kernel.compiling import intrinsic

WIDTH = 32
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)
_FUSE = ("contract",)
_NEGLIGIBLE = -43.0  # exp gives 0 below this, so that no product of two results is a slow subnormal number


class LanesType(types.Type):  # type: ignore[misc]
    pass


LANES = LanesType("Lanes")
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == LANES:
        return value
    first = builder.insert_element(_FLOATS(None), context.cast(builder, value, kind, types.float32), cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _unary(result: Any, emit: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, _vector(context, builder, arguments[0], signature.args[0]))

    return intrinsic(lambda context, value: (result(value), generate))


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(
            builder, *(_vector(context, builder, *pair) for pair in zip(arguments, signature.args, strict=True))
        )

    return intrinsic(lambda context, left, right: (LANES(left, right), generate))


def _define_operator(name: str) -> None:
    operation = _binary(lambda builder, left, right: getattr(builder, f"f{name}")(left, right, flags=_FUSE))

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba wants this signature to equal the lambda's
        return (lambda left, right: operation(left, right)) if LANES in (left, right) else None

    for spelling in (name, f"i{name}"):
        overload(getattr(operator, spelling), jit_options={"forceinline": True})(choose)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _FLOATS.as_pointer())


def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, signature, arguments), align=4)


def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)


def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    start = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for line in range(0, 4 * WIDTH, 64):
        builder.call(hint, [builder.gep(start, [cgutils.intp_t(line)]), *map(cgutils.int32_t, (0, 3, 1))])


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    for half in (16, 8, 4, 2, 1):
        vector = combine(vector, builder.shuffle_vector(vector, vector, _INTEGERS([i ^ half for i in range(WIDTH)])))
    return builder.extract_element(vector, cgutils.int32_t(0))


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


load = intrinsic(lambda context, array, start: (LANES(array, types.intp), _load))
store = intrinsic(lambda context, array, start, lanes: (types.void(array, types.intp, LANES), _store))
prefetch = intrinsic(lambda context, array, start: (types.void(array, types.intp), _prefetch))
repeat = _unary(LANES, lambda builder, vector: vector)
exp = _unary(LANES, _exp)
log = _unary(LANES, _log)
total = _unary(types.float32, lambda builder, vector: _fold(builder, vector, builder.fadd))
largest = _unary(types.float32, lambda builder, vector: _fold(builder, vector, lambda *pair: _larger(builder, *pair)))
maximum = _binary(_larger)
divide = _binary(lambda builder, left, right: builder.fdiv(left, right))
for _name in ("add", "sub", "mul"):
    _define_operator(_name)
