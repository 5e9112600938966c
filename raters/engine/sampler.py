"""NUTS with nutpie, on the compiled PyMC model."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import nutpie
import pyarrow
from nutpie.compile_pymc import CompiledPyMCModel

from raters.engine.inputs import Floats, Indices
from raters.engine.kernel import callbacks
from raters.engine.kernel.compiling import Packed
from raters.engine.kernel.density import Network

CHAINS = 2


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
    kernel = callbacks.ratings_density.address  # type: ignore[attr-defined]
    run = np.array([kernel, network.address, len(scales), 0, *kept_scales], dtype=np.int64)

    def start(chain_seed: int) -> Floats:
        point = np.random.default_rng(chain_seed).normal(size=size)
        point[: len(scales)] = scales + 0.3 * point[: len(scales)]
        return point

    compiled = CompiledPyMCModel(
        dims={},
        compiled_logp_func=callbacks.log_density,
        compiled_expand_func=callbacks.record_draw,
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
            report(min(1.0, run[callbacks.DRAWS] / (CHAINS * (tune + draws))))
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
