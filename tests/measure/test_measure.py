import numpy as np
import pytest
from scipy import stats

from semidual.core.measure.distances import SemiDual, sliced_w2_squared
from semidual.core.measure.measure import Measure


def test_a_weight_counts_as_that_many_rows(rng):
    points, counts = rng.normal(size=(50, 3)), rng.integers(1, 5, 50)
    weighted, rows = Measure.of(points, 0.3 * counts), np.repeat(points, counts, axis=0)
    np.testing.assert_allclose(weighted.mean, rows.mean(axis=0))
    np.testing.assert_allclose(weighted.variances, rows.var(axis=0))
    np.testing.assert_allclose(weighted.moments.covariance, np.cov(rows.T, bias=True))
    levels = rng.random(20)
    expected = np.quantile(rows, levels, axis=0, method="inverted_cdf")
    for measure in (weighted, Measure.of(rows)):
        np.testing.assert_array_equal(measure.quantiles(levels), expected)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e90])
def test_the_evidence_is_kishs_effective_size(scale):
    measure = Measure.of(np.zeros((3, 1)), scale * np.array([1, 1, 2]))
    assert measure.effective_size == pytest.approx(16 / 6)


def test_the_sliced_distance_of_a_shift_is_its_squared_length_over_the_dimension(rng):
    x = Measure.of(rng.normal(size=(100, 4)))
    shifted = x.pushed(lambda points: points + [2, 0, 0, 0])
    assert sliced_w2_squared(x, shifted, directions=20_000) == pytest.approx(1, rel=0.03)
    two, three = Measure.of(np.array([[0.0], [3]])), Measure.of(np.array([[0.0], [1], [3]]))
    assert sliced_w2_squared(two, three) == pytest.approx(5 / 6)


def test_weights_move_a_measure_as_its_density_says(rng):
    """Tilting N(0, 1) by exp(x) gives N(1, 1)."""
    x = stats.norm.ppf((np.arange(5000) + 0.5) / 5000)[:, None]
    tilted = Measure.of(x, np.exp(x[:, 0]))
    assert sliced_w2_squared(tilted, Measure.of(x), 1) == pytest.approx(1, rel=0.02)


def test_a_semi_dual_difference_is_measured_in_its_weighted_standard_errors(rng):
    rows, zero = (Measure.of(np.zeros((200, 1)), rng.lognormal(size=200)),) * 2, np.zeros(200)
    scores = [
        SemiDual(*rng.normal(size=(2, 200)), rows).excess_over(SemiDual(zero, zero, rows))
        for _ in range(1000)
    ]
    assert np.std(scores) == pytest.approx(1, abs=0.1)
