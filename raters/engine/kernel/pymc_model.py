"""The PyMC model. Its graph holds no data and no shape: both come from the network whose address is an input."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from llvmlite import ir
from numba import types
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key

from raters.engine.kernel.compiling import SOURCE_DIGEST, intrinsic


def compiled_log_density() -> Any:
    """A numba function from (position, kernel address, network address, number of scales) to value and gradient."""
    position, kernel, network, scale_count = pt.dvector(), pt.lscalar(), pt.lscalar(), pt.lscalar()
    with pm.Model(check_bounds=False) as model:
        # Standardised logs of the priors' SDs, then the coordinates of all else, whose priors are in the kernel.
        scales = pm.Normal("scales", shape=(scale_count,))
        coordinates = pm.Flat("coordinates", shape=(position.size - scale_count,))
        pm.Potential("ratings", RatingsDensity()(pt.concatenate([scales, coordinates]), kernel, network)[0])
    parts = dict(zip(model.value_vars, (position[:scale_count], position[scale_count:]), strict=True))
    logp = pytensor.graph_replace(model.logp(), parts)
    inputs = [position, kernel, network, scale_count]
    return pm.pytensorf.compile(inputs, [logp, pt.grad(logp, position)], mode="NUMBA").vm.jit_fn


class RatingsDensity(Op):  # type: ignore[misc]
    """The kernel's log density at a position, and its gradient.

    It is called by address: were it linked in, every layer of the graph would optimise it over again.
    """

    __props__ = ()

    def make_node(self, position: Any, kernel: Any, network: Any) -> Any:
        return Apply(self, [position, kernel, network], [pt.dscalar(), pt.dvector()])

    def perform(self, node: Any, inputs: Any, outputs: Any) -> None:
        outputs[0][0], outputs[1][0] = _ratings_density(*inputs)

    def L_op(self, inputs: Any, outputs: Any, gradients: Any) -> Any:
        return [gradients[0] * outputs[1], *(pytensor.gradient.disconnected_type() for _ in inputs[1:])]

    def connection_pattern(self, node: Any) -> list[list[bool]]:
        return [[True, True], [False, False], [False, False]]


def _emit_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kernel = ir.FunctionType(ir.DoubleType(), [ir.IntType(64)] * 3)
    return builder.call(builder.inttoptr(arguments[0], kernel.as_pointer()), arguments[1:])


_call = intrinsic(lambda context, kernel, network, position, gradient: (types.float64(*[types.int64] * 4), _emit_call))


@numba_njit  # type: ignore[untyped-decorator]
def _ratings_density(position: Any, kernel: Any, network: Any) -> Any:
    point, gradient = position.copy(), np.empty(len(position))
    value = _call(kernel.item(), network.item(), point.ctypes.data, gradient.ctypes.data)
    # Reading `point` here keeps numba from freeing it before the call, which has only its address.
    return np.array(value + 0 * point[-1]), gradient


register_funcify_default_op_cache_key(RatingsDensity)(lambda op, **options: (_ratings_density, int(SOURCE_DIGEST, 16)))
