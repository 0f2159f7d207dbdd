"""Populations whose shares differ between the two samples."""

import numpy as np
import pytest

import semidual
from semidual.core.fitting.shares import Reweighting
from semidual.core.measure.measure import Measure
from tests.maths import uvp


def reweighted(x, y):
    return Measure.of(y, Reweighting(Measure.of(x), Measure.of(y)).factors(y))


def populations(rng, n, shares, dim):
    """Standard Gaussians, each seven units along an axis of its own."""
    kinds = rng.choice(len(shares), n, p=shares)
    return rng.normal(size=(n, dim)) + 7 * np.eye(dim)[kinds], kinds


@pytest.mark.parametrize(
    ("ours", "theirs", "dim", "shift"),
    [
        ([0.8, 0.2], [0.3, 0.7], 2, 1),
        ([0.6, 0.4], [0.4, 0.6], 2, 1e8),
        ([0.5, 0.5, 0], [0.4, 0.4, 0.2], 10, 0.5),
    ],
    ids=["swapped majority", "far apart", "one is missing"],
)
def test_the_weights_give_each_population_the_sources_share(rng, ours, theirs, dim, shift):
    (x, _), (y, kinds) = (populations(rng, 3000, shares, dim) for shares in (ours, theirs))
    y = 1.2 * y + shift
    np.testing.assert_allclose(np.bincount(kinds, reweighted(x, y).probabilities), ours, atol=0.04)


def test_a_single_population_keeps_its_mean_and_spread(rng):
    x, y = rng.normal(size=(1500, 25)), rng.normal(3, 2, size=(1500, 25))
    target = reweighted(x, y)
    assert target.mean.mean() == pytest.approx(3, abs=0.05)
    assert np.sqrt(target.variances.mean()) == pytest.approx(2, rel=0.02)


@pytest.mark.parametrize(("n", "dim"), [(6000, 2), (6000, 10), (1000, 25)])
def test_outliers_take_no_great_weight(rng, n, dim):
    """The two samples have one distribution, so equal weights are right."""
    x, y = rng.lognormal(0, 1.3, (2, n, dim))
    weights = reweighted(x, y).probabilities
    assert 1 / (weights @ weights) > 0.7 * n


def test_only_the_batch_effect_is_learned(rng):
    (x, _), (y, _) = populations(rng, 800, [0.7, 0.3], 2), populations(rng, 800, [0.4, 0.6], 2)
    learned = semidual.fit(x, 1.2 * y + 1, keep_shares=True)
    assert learned.info.keep_shares
    assert uvp(learned(x), 1.2 * x + 1) < 4  # To match the shares, 30% would cross: over 100.


def test_constant_samples_are_shifted():
    learned = semidual.fit(np.zeros((20, 2)), np.ones((20, 2)), keep_shares=True)
    np.testing.assert_allclose(learned([[0, 0]]), [[1, 1]])
