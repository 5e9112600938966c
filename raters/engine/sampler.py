"""NUTS (Hoffman and Gelman 2014) with nutpie, on the compiled PyMC model."""

import contextlib
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from raters.engine.inputs import Floats, Indices
from raters.engine.kernel.callbacks import log_density
from raters.engine.kernel.compiling import Packed
from raters.engine.kernel.density import VALUE, Network, swept

# nutpie imports ArviZ, which announces its next major version on the console.
with warnings.catch_warnings(action="ignore", category=FutureWarning):
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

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
    nodes, drawn = len(network.record.free), 0

    def start(chain_seed: int) -> Floats:
        position = np.random.default_rng(chain_seed).normal(size=len(scales) + nodes)
        position[: len(scales)] = scales + 0.3 * position[: len(scales)]
        return position

    def record(position: Floats) -> dict[str, Floats]:
        nonlocal drawn
        drawn += 1
        return {"kept": np.concatenate([swept(network.address, position)[VALUE, :-1], position[kept_scales]])}

    model = from_pyfunc(
        len(scales) + nodes,
        # No Python code runs for a gradient, and the kernel releases the GIL, so the chains run in parallel.
        make_logp_fn=lambda: partial(log_density, network.address, len(scales)),
        make_expand_fn=lambda *seeds_and_chain: record,
        expanded_dtypes=[np.dtype(float)],
        expanded_shapes=[(nodes + len(kept_scales),)],
        expanded_names=["kept"],
        make_initial_point_fn=start,
    )
    options = {"tune": tune, "draws": draws, "chains": CHAINS, "target_accept": target_accept, "seed": seed}
    started, trace = time.perf_counter(), None
    sampler = nutpie.sample(model, **options, save_warmup=False, progress_bar=False, blocking=False)
    try:
        while trace is None:
            report(min(1.0, drawn / (CHAINS * (tune + draws))))
            with contextlib.suppress(TimeoutError):
                trace = sampler.wait(timeout=0.2)
    except BaseException:
        sampler.cancel()
        raise
    return Run(
        draws=trace.posterior["kept"].to_numpy().astype(np.float32),
        divergences=int(trace.sample_stats["diverging"].sum()),
        seconds=time.perf_counter() - started,
    )
