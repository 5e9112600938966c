from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from raters.engine import MODELS, Anchors
from raters.engine.design import describe
from raters.engine.information import refresh
from raters.engine.kernel import density
from raters.engine.objective import Objective
from raters.engine.posterior import Posterior
from raters.engine.simulation import Season, simulate
from tests.raters.engine.plain import Plain

ESSAYS = Season(examinees=12, raters=4, slots=3)
RUBRIC = Season(examinees=10, raters=3, slots=2, categories=(4, 2, 4), halo=0.5, benchmark_share=0.4, benchmarks=1)
SCHOOLS = Season(examinees=36, raters=3, slots=3, readings=1, second_share=0.5, school_slots=1.5, school_sd=1)
GRID = np.linspace(-14, 14, 160)


def posterior_of(season, model="adaptive", anchors=None):
    posterior = Posterior(describe(simulate(season).ratings, anchors or Anchors()), model)
    posterior.use_grid(GRID)
    return posterior


def plain_likelihood(posterior, values, grid=GRID):
    nodes = posterior.nodes(values)
    excess = np.maximum(nodes[posterior.parameters.log_consistency] - np.log(2), 0) * (posterior.model == "adaptive")
    return Plain(posterior, nodes, grid).log_likelihood() - ((excess / 0.15) ** 2).sum() / 2


def assert_matches_plain(posterior, values, random, tolerance):
    value, gradient = posterior.likelihood(values)
    assert value == pytest.approx(plain_likelihood(posterior, values), rel=tolerance)
    direction = random.normal(size=posterior.size) * 1e-6
    change = (plain_likelihood(posterior, values + direction) - plain_likelihood(posterior, values - direction)) / 2
    assert gradient @ direction == pytest.approx(change, abs=tolerance * 1e-5 * np.linalg.norm(gradient))


@pytest.mark.parametrize("model", MODELS)
def test_value_and_gradient_match_the_plain_version(model):
    posterior, random = posterior_of(ESSAYS, model), np.random.default_rng(1)
    assert_matches_plain(posterior, random.normal(0, 0.5, posterior.size), random, 1e-5)


@pytest.mark.parametrize("anchors", [Anchors(), Anchors(severity={0: 1.0}, difficulty={1: -0.5}, ability={2: 2.0})])
def test_halos_mixed_scales_and_pinned_scripts_match_the_plain_version(anchors):
    posterior, random = posterior_of(RUBRIC, anchors=anchors), np.random.default_rng(2)
    assert posterior.design.pinned[-1]
    assert_matches_plain(posterior, random.normal(posterior.network.root_mean, 0.3), random, 1e-5)


@pytest.mark.parametrize(("unknown", "family"), [("time", "group"), ("group", "caseload")])
def test_batches_and_the_ceiling_on_consistency_match_the_plain_version(unknown, family):
    posterior = Posterior(describe(replace(simulate(SCHOOLS).ratings, **{unknown: None}), Anchors()), "adaptive")
    posterior.use_grid(GRID)
    spans, random = {each.name: span for each, span in posterior.families}, np.random.default_rng(8)
    assert {"batch", family} <= spans.keys()
    values = random.normal(0, 0.5, posterior.size)
    values[spans["consistency"]] = [1.0, -0.4, -0.6]
    assert_matches_plain(posterior, values, random, 1e-5)


def test_the_quick_tier_s_gradient_is_its_objective_s():
    posterior, random = posterior_of(SCHOOLS), np.random.default_rng(9)
    refresh(posterior, start := random.normal(0, 0.3, posterior.size), probe=True)
    energy, point = Objective(posterior, start).energy, random.normal(size=posterior.size)
    differences = [(energy(point + step)[0] - energy(point - step)[0]) / 0.02 for step in 0.01 * np.eye(len(point))]
    assert energy(point)[1] == pytest.approx(differences, rel=1e-3, abs=3e-3)


@settings(max_examples=12)
@given(seed=st.integers(0, 1000), reach=st.sampled_from([5, 30, 300]), categories=st.sampled_from([2, 5, 20]))
def test_far_tails_match_the_plain_version(seed, reach, categories):
    posterior = posterior_of(Season(examinees=6, raters=3, slots=2, categories=(categories,)), "markov")
    random = np.random.default_rng(seed)
    values = random.normal(0, reach, posterior.size)
    consistency = next(span for family, span in posterior.families if family.name == "consistency")
    values[consistency] = random.normal(0, 1.5, 3)
    assert_matches_plain(posterior, values, random, 1e-3)


@pytest.mark.parametrize(
    "season", [ESSAYS, Season(examinees=5, raters=30, readings=30), Season(examinees=12, raters=4, categories=(20,))]
)
def test_the_chosen_grid_gives_the_integral(season):
    posterior = posterior_of(season, "markov")
    values = np.random.default_rng(3).normal(0, 0.2, posterior.size)
    refresh(posterior, values, probe=True)
    posterior.network.held_precision[:] = 0
    exact = plain_likelihood(posterior, values, np.linspace(-9, 9, 1500))
    assert posterior.likelihood(values)[0] == pytest.approx(exact, abs=2e-3)


def test_abilities_and_predictions_match_the_plain_version():
    posterior = posterior_of(Season(examinees=12, raters=3, slots=1, categories=(4, 3), halo=0.5))
    nodes = posterior.nodes(np.random.default_rng(4).normal(0, 0.3, posterior.size))
    plain, natural = Plain(posterior, nodes, GRID), posterior.natural(nodes)

    # Abilities are reported under one prior: that of all examinees, whatever their batch.
    means = nodes[posterior.parameters.cohorts.mean[posterior.parameters.cohorts.of_examinee]]
    prior = stats.norm.logpdf(plain.abilities, means.mean(), np.hypot(plain.spread, means.std()))
    weights = special.softmax(prior + sum(plain.reading(each, plain.abilities) for each in plain.readings(5)))
    mean, variance = posterior.abilities(nodes)
    assert mean[5] == pytest.approx(weights @ plain.abilities, abs=1e-4)
    assert variance[5] == pytest.approx(weights @ (plain.abilities - mean[5]) ** 2, abs=1e-4)

    rating = posterior.cells.order[8]
    others = special.softmax(plain.joint(plain.ratings.examinee[rating], without=plain.design.reading[rating]))
    halos, halo_weights = special.roots_hermitenorm(40)
    chances = np.exp(plain.rating(rating, plain.abilities[:, None] + plain.halo * halos))
    expected = np.einsum("a,h,ahk->k", others, halo_weights / halo_weights.sum(), chances)
    assert posterior.chances(natural, natural)[8, : len(expected)] == pytest.approx(expected, abs=1e-4)


class TestSamplingCoordinates:
    @pytest.fixture
    def posterior(self):
        posterior = posterior_of(RUBRIC)
        refresh(posterior, np.zeros(posterior.size), probe=True)
        return posterior

    @pytest.fixture
    def network(self, posterior):
        directions = np.linalg.qr(np.random.default_rng(5).normal(size=(posterior.size, 2)))[0].T
        return posterior.with_free_scales(directions, np.array([1.5, -0.5]))

    def density(self, network, position):
        gradient = np.empty_like(position)
        return density.density_at(
            network.address, position, gradient, density.new_space(network.record.layout)
        ), gradient

    def test_density_is_prior_times_likelihood_times_jacobian(self, posterior, network):
        def from_its_parts(position):
            record = network.record
            nudged = position + np.vstack([0 * position, 1e-6 * np.eye(len(position))[record.scales :]])
            values, *moved = (density.swept(network.address, row)[density.VALUE, :-1] for row in nudged)
            log_sd = record.log_sd + (record.scale_weight * position[record.scale_index]).reshape(-1, 3).sum(axis=1)
            prior = stats.norm.logpdf(values, posterior.prior_means(values), np.exp(log_sd)).sum()
            return prior + posterior.likelihood(values)[0] + np.linalg.slogdet((moved - values) / 1e-6)[1]

        first, second = np.random.default_rng(6).normal(size=(2, network.record.scales + posterior.size))
        change = self.density(network, first)[0] - self.density(network, second)[0]
        assert change == pytest.approx(from_its_parts(first) - from_its_parts(second), abs=1e-3)

    def test_gradient_is_the_density_s(self, posterior, network):
        position = np.random.default_rng(7).normal(size=network.record.scales + posterior.size)
        differences = [
            (self.density(network, position + step)[0] - self.density(network, position - step)[0]) / 0.02
            for step in 0.01 * np.eye(len(position))
        ]
        assert self.density(network, position)[1] == pytest.approx(differences, rel=1e-3, abs=3e-3)
