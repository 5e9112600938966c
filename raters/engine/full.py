"""The full tier: NUTS from where the quick tier ended, for as long as convergence takes.

Then WAIC (Watanabe 2010), and leave-one-out cross-validation by Pareto-smoothed importance sampling (LOO; Vehtari,
Gelman and Gabry 2017).
"""

import warnings
from functools import partial

import arviz
import numpy as np
from scipy import special

from raters.engine.convergence import rhat_and_ess
from raters.engine.grouping import sums
from raters.engine.inputs import Floats, Progress
from raters.engine.posterior import Posterior
from raters.engine.quick import Laplace
from raters.engine.results import Diagnostics
from raters.engine.sampler import Run, sample

MOST_RHAT, LEAST_ESS = 1.01, 400
TUNE, DRAWS, ATTEMPTS = 150, 1000, 4
# The worst of this many R-hats passes the limit by chance in half of all runs of DRAWS, so they get half as many again.
MANY_PARAMETERS = 500
MOST_DIRECTIONS = 32
SCORED_RATINGS, FEWEST_SCORED_DRAWS = 10_000_000, 200


def draw(
    posterior: Posterior, laplace: Laplace, random: np.random.Generator, progress: Progress
) -> tuple[Floats, Floats, Diagnostics]:
    """Returns (draws, free nodes) and the means of the families' hyperparameters.

    Chains that have not mixed are doubled; any that diverged start again with smaller steps. Each run is as long as
    all before it, dropped or not: one that follows a divergence has fewer attempts left in which to be doubled.
    """
    stretches = np.sqrt(laplace.variances[:MOST_DIRECTIONS]) - 1
    network = posterior.with_hyperparameters(laplace.directions[:MOST_DIRECTIONS], stretches)
    runs: list[Run] = []
    rejection, seconds, drawn = 0.2, 0.0, 0
    first_draws = DRAWS * 3 // 2 if posterior.size > MANY_PARAMETERS else DRAWS
    for attempt in range(ATTEMPTS):
        run = sample(
            network,
            hyperparameters=laplace.hyperparameters,
            kept=posterior.family_hyperparameters(),
            tune=TUNE * (attempt + 1),
            draws=max(first_draws, drawn),
            target_accept=1 - rejection,
            seed=int(random.integers(2**63)),
            report=partial(progress, "Sampling longer" if attempt else "Sampling"),
        )
        runs.append(run)
        seconds, drawn = seconds + run.seconds, drawn + run.draws.shape[1]
        chains = np.concatenate([each.draws for each in runs], axis=1)
        rhat_max, ess_min = _mixing(posterior, chains)
        converged = rhat_max <= MOST_RHAT and ess_min >= LEAST_ESS and not run.divergences
        if converged:
            break
        if run.divergences:
            runs, rejection = [], rejection / 3

    values = chains[..., : posterior.size].reshape(-1, posterior.size)
    waic, loo, unreliable = information_criteria(posterior, thin(values, len(posterior.plan.ratings)), progress)
    hyperparameters = chains[..., posterior.size :].mean(axis=(0, 1), dtype=float)
    return (
        values,
        hyperparameters,
        Diagnostics(
            converged=converged,
            rhat_max=rhat_max,
            ess_min=ess_min,
            divergences=run.divergences,
            draws=len(values),
            sampling_seconds=seconds,
            waic=float(waic.sum()),
            loo=float(loo.sum()),
            waic_terms=waic,
            loo_terms=loo,
            unreliable_loo_terms=unreliable,
        ),
    )


def thin(values: Floats, ratings: int) -> Floats:
    """Evenly spaced draws: as many as it is worth passing over every rating for."""
    wanted = max(FEWEST_SCORED_DRAWS, SCORED_RATINGS // ratings)
    return values[:: max(1, len(values) // wanted)].astype(float)


def _mixing(posterior: Posterior, chains: Floats) -> tuple[float, float]:
    """The worst R-hat of all that is reported, and the least ESS over severities, consistencies and steps."""
    parameters = posterior.parameters
    steps = posterior.step_nodes()
    main = np.unique(np.hstack([parameters.severity, parameters.log_consistency, steps.ravel()]))
    period_means = np.unique(parameters.cohorts.period_mean)
    rest = [parameters.difficulty, period_means, parameters.log_spread, parameters.log_halo]
    watched = np.hstack([main, *rest, parameters.ability[posterior.plan.explicit]])
    nodes = np.empty((*chains.shape[:2], len(watched)), dtype=np.float32)
    for index in np.ndindex(chains.shape[:2]):
        nodes[index] = posterior.nodes(chains[index][: posterior.size].astype(float))[watched]
    nodes = np.concatenate([nodes, chains[..., posterior.size :]], axis=2)
    varying = np.flatnonzero(np.ptp(nodes, axis=(0, 1)) > 1e-6)
    rhat, ess = rhat_and_ess(nodes[..., varying])
    return float(rhat.max(initial=1)), float(ess[varying < len(main)].min(initial=ess.max(initial=LEAST_ESS)))


def information_criteria(posterior: Posterior, values: Floats, progress: Progress) -> tuple[Floats, Floats, int]:
    """Each examinee's terms of WAIC and of LOO, and how many of the latter are unreliable."""
    cells, ratings = posterior.cells, posterior.plan.ratings
    log_likelihood = np.empty((len(values), len(cells.cluster_examinee)), dtype=np.float32)
    moments = np.zeros((len(ratings), 3))
    for number, row in enumerate(values):
        if number % 50 == 0:
            progress("Scoring the model", number / len(values))
        posterior.pointwise(posterior.nodes(row), log_likelihood[number], moments)
    probability, log_probability, square = moments.T / len(values)
    waic = -2 * (np.log(np.maximum(probability, np.exp(log_probability))) - (square - log_probability**2))

    # Importance ratios this even have a light tail, which Pareto smoothing would leave as it is.
    uneven = np.flatnonzero(log_likelihood.std(axis=0) > 0.7)
    least = log_likelihood.min(axis=0)
    loo = least - np.log(np.exp(least - log_likelihood).mean(axis=0, dtype=float))
    shapes = np.empty(0)
    if len(uneven):
        terms = log_likelihood[:, uneven].T.astype(float)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # harmless overflow in its tail fit
            log_weights, shapes = arviz.psislw(-terms)
        loo[uneven] = special.logsumexp(log_weights + terms, axis=1)
    return sums(ratings.examinee[cells.order], waic), sums(cells.cluster_examinee, -2 * loo), int((shapes > 0.7).sum())
