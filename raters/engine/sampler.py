"""NUTS (Hoffman and Gelman 2014) with nutpie, on the compiled PyMC model."""

import contextlib
import ctypes
import itertools
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc

from raters.engine.inputs import Floats, Indices
from raters.engine.kernel.callbacks import log_density
from raters.engine.kernel.compiling import Packed
from raters.engine.kernel.density import VALUE, Network, sweep_at

CHAINS = 2
_thread = threading.local()


@dataclass(frozen=True, kw_only=True)
class Run:
    draws: Floats  # (chains, draws, free nodes + kept hyperparameters)
    divergences: int
    seconds: float


def sample(
    network: Packed[Network],
    *,
    hyperparameters: Floats,
    kept: Indices,
    tune: int,
    draws: int,
    target_accept: float,
    seed: int,
    report: Callable[[float], None],
) -> Run:
    """Chains start around the given hyperparameters, at random coordinates. `kept` lists those to record."""
    nodes, drawn = len(network.record.free), 0

    def start(chain_seed: int) -> Floats:
        position = np.random.default_rng(chain_seed).normal(size=len(hyperparameters) + nodes)
        position[: len(hyperparameters)] = hyperparameters + 0.3 * position[: len(hyperparameters)]
        return position

    def record(chain_draws: Iterator[int], position: Floats) -> dict[str, Floats]:
        nonlocal drawn
        drawn += 1
        _keep_thread_state(next(chain_draws) < tune + draws)
        return {"kept": np.concatenate([sweep_at(network.address, position)[VALUE, :-1], position[kept]])}

    model = from_pyfunc(
        len(hyperparameters) + nodes,
        # The kernel releases the GIL, so the chains run in parallel.
        make_logp_fn=lambda: partial(log_density, network.address, len(hyperparameters)),
        make_expand_fn=lambda *seeds: partial(record, itertools.count(1)),
        expanded_dtypes=[np.dtype(float)],
        expanded_shapes=[(nodes + len(kept),)],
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


def _keep_thread_state(keep: bool) -> None:
    """Python makes and destroys a thread state for every call from one of nutpie's threads, unless one is kept.

    That would slow the sampling of a small data set by a third. Both functions are in Python's stable C interface.
    """
    if keep and not hasattr(_thread, "state"):
        _thread.state = ctypes.pythonapi.PyGILState_Ensure()
    elif not keep and hasattr(_thread, "state"):
        ctypes.pythonapi.PyGILState_Release(vars(_thread).pop("state"))
