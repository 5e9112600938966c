"""Ranks models that were fitted to the same ratings."""

from collections.abc import Mapping

import numpy as np

from raters.engine.inputs import Floats, Model
from raters.engine.results import Comparison, Diagnostics


def compare(fits: Mapping[Model, Diagnostics]) -> list[Comparison]:
    """Best LOO first. Standard errors treat examinees, not ratings, as independent."""
    ranked = sorted(fits.items(), key=lambda entry: entry[1].loo)
    best = ranked[0][1]
    return [
        Comparison(
            model=model,
            converged=fit.converged,
            loo=fit.loo,
            loo_difference=fit.loo - best.loo,
            loo_difference_se=_error_of_sum(fit.loo_terms - best.loo_terms),
            waic=fit.waic,
            waic_difference=fit.waic - best.waic,
            waic_difference_se=_error_of_sum(fit.waic_terms - best.waic_terms),
        )
        for model, fit in ranked
    ]


def _error_of_sum(terms: Floats) -> float:
    return float(np.sqrt(len(terms) * terms.var()))
