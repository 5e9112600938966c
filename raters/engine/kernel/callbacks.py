"""The C functions that nutpie calls.

nutpie's own compiler fixes the number of parameters, and runs anew in each process. These take any number and are
kept on disk, so the PyMC model is built and compiled only when they are not there.
"""

from typing import Any

import numpy as np
from numba import carray, types
from numba.extending import overload

from raters.engine.kernel.compiling import ADDRESS, entry
from raters.engine.kernel.density import VALUE, density_at, new_space, swept, unpack_network

# The integers that describe one run of the sampler.
KERNEL, NETWORK, SCALES, DRAWS, KEPT_SCALES = range(5)
DIVERGENT = 3  # nutpie takes any positive status for a point to turn back from
_DOUBLES, _RUN = types.CPointer(types.float64), types.CPointer(types.int64)


@entry(types.float64(ADDRESS, _DOUBLES, _DOUBLES), c_function=True)
def ratings_density(address: int, position: Any, gradient: Any) -> float:
    network = unpack_network(address)
    size = network.scales + len(network.free)
    return density_at(address, carray(position, size), carray(gradient, size), new_space(network.layout))


def _model(position: Any, kernel: Any, network: Any, scales: Any) -> Any:
    """Stands for the PyMC model's log density and gradient in compiled code."""


@overload(_model, strict=False)  # type: ignore[untyped-decorator]
def _build_model(position: Any, kernel: Any, network: Any, scales: Any) -> Any:
    from raters.engine.kernel.pymc_model import compiled_log_density

    compiled = compiled_log_density()
    return lambda position, kernel, network, scales: compiled(position, kernel, network, scales)


@entry(types.int64(types.uint64, _DOUBLES, _DOUBLES, _DOUBLES, _RUN), c_function=True)
def log_density(size: int, position: Any, gradient: Any, value: Any, run: Any) -> int:
    logp, slopes = _model(carray(position, size), np.array(run[KERNEL]), np.array(run[NETWORK]), np.array(run[SCALES]))
    value[0] = check = logp.item()
    for i in range(len(slopes)):
        gradient[i] = slopes[i]
        check += slopes[i]
    return 0 if np.isfinite(check) else DIVERGENT


@entry(types.int64(types.uint64, types.uint64, _DOUBLES, _DOUBLES, _RUN), c_function=True)
def record_draw(size: int, kept: int, position: Any, out: Any, run: Any) -> int:
    """Keeps the free nodes' values, then the scales that `run` lists, and counts the draw."""
    point = carray(position, size)
    values = swept(run[NETWORK], point)[VALUE, :-1]
    for i in range(len(values)):
        out[i] = values[i]
    for i in range(np.int64(kept) - len(values)):
        out[len(values) + i] = point[run[KEPT_SCALES + i]]
    run[DRAWS] += 1
    return 0
