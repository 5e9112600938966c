"""The engine's one entry point. Importing it loads numba; the first full fit of a process also loads PyMC."""

import time
from typing import cast

import numpy as np
from threadpoolctl import threadpool_limits

from raters.engine import quick, scores, severity
from raters.engine.batch_doubt import BatchDoubt
from raters.engine.changes import panel_drift, rater_drift
from raters.engine.design import describe
from raters.engine.habits import Habits
from raters.engine.inputs import DEFAULT_MODEL, Anchors, Floats, Model, Progress, Ratings, Tier, WarmStart
from raters.engine.kernel.compiling import Function
from raters.engine.models import SETTINGS
from raters.engine.posterior import Posterior
from raters.engine.predicting import forecast
from raters.engine.results import Estimate, Fit
from raters.engine.uncertainty import Knowledge

# Logits are steps between neighbouring scores, so on a long scale everything is smaller, the spread included.
ORDINARY_SPREAD = 1.0


def _with_one_blas_thread(function: Function) -> Function:
    """The matrices are small, and BLAS threads that wait for a busy core cost far more than they gain."""
    return cast(Function, threadpool_limits.wrap(limits=1, user_api="blas")(function))


@_with_one_blas_thread
def fit(
    ratings: Ratings,
    *,
    model: Model = DEFAULT_MODEL,
    tier: Tier = "full",
    seed: int = 0,
    anchors: Anchors | None = None,
    warm_start: WarmStart | None = None,
    progress: Progress | None = None,
) -> Fit:
    progress, anchors = progress or (lambda stage, done: None), Anchors() if anchors is None else anchors
    if tier == "full":
        progress("Loading the sampler", 0)
        from raters.engine import full
    started, random = time.perf_counter(), np.random.default_rng(seed)
    design = describe(ratings, anchors)
    posterior = Posterior(design, model)
    laplace = quick.approximate(posterior, warm_start or {}, random, progress)
    if tier == "full":
        values, scales, diagnostics = full.draw(posterior, laplace, random, progress)
        mean = values.mean(axis=0, dtype=float)
        known = Knowledge(posterior, mean, ((row - mean) / np.sqrt(len(values)) for row in values), sampled=True)
        progress("Scoring examinees", 0)
        ability = scores.abilities_from_draws(posterior, full.spread_out(values, len(ratings)))
    else:
        known, diagnostics = Knowledge(posterior, laplace.mode, laplace.deviations, sampled=False), None
        scales = laplace.scales[posterior.family_scales()]
        ability = scores.abilities_at_mode(posterior, laplace, random)

    parameters, nodes = posterior.parameters, known.nodes
    natural, visits = posterior.natural(nodes), known.of(parameters.severity)
    mean_severity, panel = severity.by_rater(design, visits).estimate(), severity.of_panel(design, visits)
    reference, relative_severity = severity.against_reference(design, visits)
    steps, usual_steps = _steps(posterior, nodes)
    difficulty = known.of(parameters.difficulty).estimate()
    cohorts, sds = parameters.cohorts, posterior.family_sds(scales)
    cohort_means = np.full(len(design.linked), np.nan)
    cohort_means[design.first_period] = nodes[cohorts.period_mean]

    forecasts = forecast(posterior, nodes, usual_steps)
    unit = min(1.0, float(np.sqrt(np.mean(ability.sd**2) + ability.mean.var())) / ORDINARY_SPREAD)
    alerts = rater_drift(design, forecasts, BatchDoubt.of(posterior, nodes, sds), mean_severity.mean, unit)
    if SETTINGS[model].adaptive and design.linked.any():
        alerts += panel_drift(design, panel, forecasts.own.slope, unit)
    alerts += Habits(design, forecasts).alerts(mean_severity, unit)

    return Fit(
        model=model,
        tier=tier,
        seed=seed,
        severity=severity.by_slot(design, visits),
        mean_severity=mean_severity,
        panel_severity=severity.over_all_slots(design, panel),
        reference_severity=reference,
        relative_severity=relative_severity,
        consistency=_exponential(known.of(parameters.log_consistency).estimate()),
        difficulty=difficulty,
        steps=steps,
        usual_steps=usual_steps,
        ability=ability,
        fair_score=scores.fair_scores(ratings, ability, location=reference + difficulty.mean, steps=usual_steps),
        raw_mean=np.bincount(ratings.examinee, ratings.score) / np.bincount(ratings.examinee),
        spread=posterior.population(natural)[1],
        halo=natural.halo if design.has_halo else 0.0,
        cohort_means=cohort_means,
        batch_spread=cohorts.batch_spread(sds),
        batch_spread_assumed=cohorts.batches is not None and cohorts.batches.spread_assumed,
        shift_separable=design.shift_separable,
        predictions=forecasts.own,
        usual_predictions=forecasts.usual,
        alerts=tuple(alerts),
        diagnostics=diagnostics,
        warm_start=quick.warm_start(posterior, laplace.mode),
        seconds=time.perf_counter() - started,
    )


def _steps(posterior: Posterior, nodes: Floats) -> tuple[Floats, Floats]:
    """Each rater's steps on each item, and their mean over the item's ratings."""
    parameters, ratings = posterior.parameters, posterior.design.ratings
    coordinates = nodes[parameters.rater_steps][:, parameters.item_scale] + nodes[parameters.item_steps]
    steps = np.einsum("isc,ric->ris", parameters.step_basis, coordinates)
    steps[:, np.diff(ratings.points, axis=1) == 0] = np.nan
    pairs = np.ravel_multi_index((ratings.rater, ratings.item), steps.shape[:2])
    counts = np.bincount(pairs, minlength=steps[..., 0].size).reshape(*steps.shape[:2], 1)
    return steps, (steps * counts).sum(axis=0) / counts.sum(axis=0)


def _exponential(log: Estimate) -> Estimate:
    """The median, whose product over raters stays 1, with the SD of a log-normal variable."""
    return Estimate(
        np.exp(log.mean), np.exp(log.mean) * np.sqrt(np.expm1(log.sd**2)), np.exp(log.lower), np.exp(log.upper)
    )
