"""The PyMC model, and NUTS on it with nutpie.

The graph holds no data and no shape: both come from the network whose address is one of its inputs. `nutpie`'s own
compiler would fix the number of parameters, so the model's log density is wrapped for it here, once a process.
"""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import nutpie
import pyarrow
import pymc as pm
import pytensor
import pytensor.tensor as pt
from llvmlite import ir
from numba import types
from nutpie.compile_pymc import CompiledPyMCModel
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key

from raters.engine.inputs import Floats, Indices
from raters.engine.kernel.compiling import SOURCE_DIGEST, Packed, intrinsic
from raters.engine.kernel.density import (
    POINTER,
    RUN_DRAWS,
    RUN_KERNEL,
    RUN_NETWORK,
    RUN_SCALES,
    Network,
    density_for_c,
    record_draw,
)

CHAINS = 2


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


def _compile() -> Any:
    position, kernel, network, scale_count = pt.dvector(), pt.lscalar(), pt.lscalar(), pt.lscalar()
    with pm.Model(check_bounds=False) as model:
        # Standardised logs of the priors' SDs, and the coordinates of all else, whose priors are in the kernel.
        scales = pm.Normal("scales", shape=(scale_count,))
        coordinates = pm.Flat("coordinates", shape=(position.size - scale_count,))
        pm.Potential("ratings", RatingsDensity()(pt.concatenate([scales, coordinates]), kernel, network)[0])
    parts = dict(zip(model.value_vars, (position[:scale_count], position[scale_count:]), strict=True))
    logp = pytensor.graph_replace(model.logp(), parts)
    inputs = [position, kernel, network, scale_count]
    function = pm.pytensorf.compile(inputs, [logp, pt.grad(logp, position)], mode="NUMBA").vm.jit_fn

    def for_nutpie(size: int, point: Any, gradient: Any, value: Any, run: Any) -> int:
        kernel, network, scales = np.array(run[RUN_KERNEL]), np.array(run[RUN_NETWORK]), np.array(run[RUN_SCALES])
        logp, slopes = function(numba.carray(point, size), kernel, network, scales)
        value[0] = check = logp.item()
        for i in range(len(slopes)):
            gradient[i] = slopes[i]
            check += slopes[i]
        return 0 if np.isfinite(check) else 3  # nutpie treats a positive code as a divergence

    return numba.cfunc(types.int64(types.uint64, POINTER, POINTER, POINTER, types.CPointer(types.int64)))(for_nutpie)


LOG_DENSITY = _compile()


@dataclass(frozen=True, kw_only=True)
class Run:
    draws: Floats  # (chains, draws, free nodes + kept scales)
    divergences: int
    seconds: float


def sample(
    network: Packed[Network],
    *,
    scales: Floats,
    kept_scales: Indices,
    tune: int,
    draws: int,
    target_accept: float,
    seed: int,
    report: Callable[[float], None],
) -> Run:
    """Chains start around the given scales, at random coordinates."""
    size, kept = network.record.scales + len(network.record.free), len(network.record.free) + len(kept_scales)
    run = np.array([density_for_c.address, network.address, len(scales), 0, *kept_scales], np.int64)  # type: ignore[attr-defined]

    def start(chain_seed: int) -> Floats:
        point = np.random.default_rng(chain_seed).normal(size=size)
        point[: len(scales)] = scales + 0.3 * point[: len(scales)]
        return point

    compiled = CompiledPyMCModel(
        dims={},
        compiled_logp_func=LOG_DENSITY,
        compiled_expand_func=record_draw,
        initial_point_func=start,
        shared_data={},
        user_data=run,
        n_expanded=kept,
        shape_info=(["draw"], [slice(0, kept)], [(kept,)]),
        logp_func=None,
        expand_func=None,
        _n_dim=size,
        _shapes={"draw": (kept,)},
        _coords={},
    )
    options = {"tune": tune, "draws": draws, "chains": CHAINS, "target_accept": target_accept, "seed": seed}
    started, trace = time.perf_counter(), None
    sampler = nutpie.sample(compiled, **options, progress_bar=False, blocking=False, return_raw_trace=True)
    try:
        while trace is None:
            report(min(1.0, run[RUN_DRAWS] / (CHAINS * (tune + draws))))
            with contextlib.suppress(TimeoutError):
                trace = sampler.wait(timeout=0.2)
    except BaseException:
        sampler.cancel()  # its threads read the network, which is about to be freed
        raise
    chains, statistics = trace.get_arrow_trace()
    values = [pyarrow.array(chain.column("draw")).flatten().to_numpy().reshape(-1, kept)[tune:] for chain in chains]
    return Run(
        draws=np.array(values, dtype=np.float32),
        divergences=sum(int(chain.column("diverging").to_numpy()[tune:].sum()) for chain in statistics),
        seconds=time.perf_counter() - started,
    )
