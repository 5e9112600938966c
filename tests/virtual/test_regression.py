import numpy as np
import pytest

from calibration.virtual.methods import regression


def smooth_problem():
    random = np.random.default_rng(0)
    signal, noise = random.normal(size=(2, 60))
    kernels = np.array([np.exp(-((x[:, None] - x) ** 2) / 2) for x in (signal, noise)], np.float32)
    return kernels, 3 + np.sin(2 * signal) + random.normal(0, 0.2, 60), 3 + np.sin(2 * signal)


def test_it_finds_the_kernel_that_matters():
    kernels, target, truth = smooth_problem()
    fit = regression.regress(kernels, target, np.zeros(60), np.arange(60), log_weight_sd=1.5)
    assert np.abs(fit.coefficients[0]).sum() > 10 * np.abs(fit.coefficients[1]).sum()
    assert fit.constant + np.einsum("kij,kj->i", kernels, fit.coefficients) == pytest.approx(truth, abs=0.35)


def test_held_out_values_equal_refitting_without_the_group(monkeypatch):
    kernels, target, _ = smooth_problem()
    monkeypatch.setattr(regression, "_weights", lambda *_: np.array([0.8, 0.1, 0.3]))
    groups = np.r_[np.arange(40) // 4, 10:30]
    fit = regression.regress(kernels, target, np.zeros(60), groups, log_weight_sd=1)
    covariance = 0.8 * kernels[0] + 0.1 * kernels[1] + 1
    for group in (0, 9, 20):
        held, rest = groups == group, groups != group
        dual = np.linalg.solve(covariance[rest][:, rest] + 0.3 * np.eye(rest.sum()), target[rest] - target.mean())
        assert fit.held_out[held] == pytest.approx(target.mean() + covariance[held][:, rest] @ dual, abs=1e-4)


def test_a_badly_measured_item_counts_for_less():
    kernels, target, truth = smooth_problem()
    target[0] += 6

    def error(variance):
        fit = regression.regress(kernels, target, np.r_[variance, np.zeros(59)], np.arange(60), log_weight_sd=1.5)
        return np.mean((fit.held_out - truth) ** 2)

    assert error(36) < error(0) / 2


def test_the_blend_takes_a_clear_winner_and_splits_a_tie():
    random = np.random.default_rng(0)
    errors = random.normal(size=200)
    weights = regression.blend_weights(np.array([errors, errors[::-1], 2 * errors]), np.zeros(200))
    assert weights == pytest.approx([0.5, 0.5, 0], abs=0.1)
