"""What every estimator promises."""

import numpy as np
import pytest
import torch

from semidual.core.estimators.affine import Affine
from semidual.core.estimators.baselines import BASELINES
from semidual.core.estimators.closed_form import closed_form
from semidual.core.estimators.entropic import entropic, entropic_path
from semidual.core.estimators.neural import Neural
from semidual.core.fitting.composite import Composite
from semidual.core.maps import file
from semidual.core.measure.measure import Measure
from semidual.core.measure.split import Sample
from semidual.core.solver.settings import Request
from tests.fixtures import FIRST_MAP

NEURAL = Neural(Request(steps=100, potential_on="source"))
ESTIMATORS = BASELINES | {
    "shrunk": Affine(0.3),
    "entropic": entropic,
    "closed form": closed_form,
    "neural": NEURAL,
    "composite": Composite(NEURAL),
}
RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(2, 600, 2))
# The weights turn the target from N(0, 4) into N((2, 0), 4), by exp(y / 2).
SOURCE, TARGET = Sample.independent(X + 5), Sample(2 * Y, np.exp(Y[:, 0]))


@pytest.fixture(scope="module", params=ESTIMATORS)
def estimator(request):
    return ESTIMATORS[request.param]


@pytest.fixture(scope="module")
def transport(estimator):
    before = SOURCE.points.copy(), TARGET.points.copy()
    transport = estimator(SOURCE, TARGET)
    np.testing.assert_array_equal((SOURCE.points, TARGET.points), before)
    return transport


def test_each_weighted_mean_is_carried_onto_the_other(transport):
    moved, back = transport(SOURCE.points), transport(TARGET.points, "inverse")
    np.testing.assert_allclose(moved.mean(axis=0), [2, 0], atol=0.35)
    np.testing.assert_allclose(np.average(back, 0, TARGET.weights), [5, 5], atol=0.2)


def test_it_is_monotone_as_an_optimal_map_is(transport):
    a, b = np.split(SOURCE.points, 2)
    assert np.vecdot(transport(a) - transport(b), a - b).min() >= 0


def test_it_is_repeatable_and_only_the_weights_ratios_matter(estimator, transport):
    again = estimator(SOURCE, Sample(TARGET.points, 1024 * TARGET.weights))
    np.testing.assert_array_equal(again(SOURCE.points), transport(SOURCE.points))


def test_a_row_moves_alike_alone_and_among_others(transport):
    together = transport(SOURCE.points)
    assert (together.dtype, together.shape) == (np.float64, X.shape)
    np.testing.assert_allclose(transport(SOURCE.points[7:8]), together[7:8], atol=1e-4)


def test_it_survives_its_file(transport):
    stored, *_ = file.read(file.write(transport, FIRST_MAP.units, FIRST_MAP.ranges, FIRST_MAP.info))
    for direction in ("forward", "inverse"):
        np.testing.assert_allclose(stored(X, direction), transport(X, direction), atol=1e-5)


def test_its_chains_are_torch_modules_with_the_right_derivatives(transport):
    for chain, start in [(transport.forward, SOURCE), (transport.inverse, TARGET)]:
        x = torch.tensor(start.points[:3], requires_grad=True)
        assert torch.autograd.gradcheck(chain, x, eps=1e-3, atol=0.02)


def test_the_entropic_map_between_gaussians_has_its_closed_form(rng):
    """From N(0, 1) to N(0, b²), its slope is (√(4b² + ε²) − ε) / 2 (Janati et al., 2020)."""
    x, y = (cloud / cloud.std() for cloud in rng.normal(size=(2, 3000, 1)))
    (transport,) = entropic_path(Measure.of(x), Measure.of(2 * y), [10])
    epsilon = 10 * 0.05 * np.std((x - 2 * y.T) ** 2 / 2)
    covariance = (np.sqrt(16 + epsilon**2) - epsilon) / 2
    for direction, variance in [("forward", 1), ("inverse", 4)]:
        slope = np.diff(transport(np.array([[-0.5], [0.5]]), direction), axis=0).item()
        assert slope == pytest.approx(covariance / variance, rel=0.03)
