"""Compiles kernels once for all data: sizes and arrays reach them at run time, through a table of addresses."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar, cast, get_args

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Record = TypeVar("Record", bound=tuple[Any, ...])

Array = NDArray[Any]
Singles = Annotated[Array, np.float32]
Doubles = Annotated[Array, np.float64]
Positions = Annotated[Array, np.int32]

SINGLES, DOUBLES, ADDRESS = types.float32[::1], types.float64[::1], types.int64

# numba checks only a function's own file before it trusts stored code, though kernels inline one another.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
SOURCE_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:10]
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz"}}


def entry(signature: Any, *, c_function: bool = False) -> Callable[[Function], Function]:
    """A kernel for Python to call, or for C through its `address`. It is compiled on import and kept on disk."""

    def decorate(function: Function) -> Function:
        function.__qualname__ += f"_{SOURCE_DIGEST}"
        if c_function:
            return cast(Function, numba.cfunc(signature, cache=True, **_OPTIONS)(function))
        return cast(Function, numba.njit(signature, cache=True, nogil=True, **_OPTIONS)(function))

    return decorate


def inner(function: Function) -> Function:
    """A part of other kernels. It borrows its arrays without counting references, so it may not make or return one."""
    options = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], numba_intrinsic(definition))


class Packed(Generic[Record]):
    """Keeps a named tuple of integers and flat arrays where a kernel can find it by `address`."""

    def __init__(self, record: Record) -> None:
        self._fields = [
            np.ascontiguousarray(value, get_args(kind)[1]) if kind is not int else value
            for value, kind in zip(record, type(record).__annotations__.values(), strict=True)
        ]
        self._table = np.array(
            [
                (field.ctypes.data, field.size) if isinstance(field, np.ndarray) else (field, 0)
                for field in self._fields
            ],
            dtype=np.int64,
        )
        self.record = type(record)(*self._fields)
        self.address = self._table.ctypes.data


def unpacker(record: type[Record]) -> Callable[[int], Record]:
    """The kernels' way back from a `Packed.address` to its named tuple."""
    fields = [
        types.int64 if kind is int else numba.from_dtype(np.dtype(get_args(kind)[1]))[::1]
        for kind in record.__annotations__.values()
    ]
    result = types.NamedTuple(fields, record)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table = builder.inttoptr(arguments[0], cgutils.intp_t.as_pointer())
        values = []
        for position, field in enumerate(fields):
            value, size = (builder.load(cgutils.gep(builder, table, 2 * position + part)) for part in (0, 1))
            if isinstance(field, types.Array):
                array = context.make_array(field)(context, builder)
                step = cgutils.intp_t(field.dtype.bitwidth // 8)
                data = builder.inttoptr(value, array.data.type)
                context.populate_array(array, data=data, shape=[size], strides=[step], itemsize=step, meminfo=None)
                value = array._getvalue()
            values.append(value)
        return context.make_tuple(builder, result, values)

    return intrinsic(lambda context, address: (result(ADDRESS), generate))
