import numpy as np
import pytest

from semidual.core.estimators.affine import LINEAR
from semidual.core.estimators.closed_form import ClosedForm, closed_form
from semidual.core.estimators.curves import fit_curves
from semidual.core.estimators.priors import Shape
from semidual.core.estimators.quantile import quantile
from semidual.core.measure.measure import Measure
from semidual.core.problems.pairs import gaussian
from tests.maths import column_uvp, linear_map, uvp


def test_quantile_mapping_finds_an_increasing_function(rng):
    x, y = (Measure.of(points) for points in rng.normal(size=(2, 50_000, 2)))
    points = np.linspace([-2, -2], [2, 2], 50)
    np.testing.assert_allclose(quantile(x, y.pushed(np.exp))(points), np.exp(points), rtol=0.06)


@pytest.mark.parametrize(
    ("change", "shape"),
    [
        (np.positive, Shape.IDENTITY),
        (lambda y: y + 1, Shape.SHIFT),
        (lambda y: 2 * y, Shape.GAIN),
        (np.tanh, Shape.BEND),
    ],
)
def test_curves_take_the_simplest_shape_that_the_rows_allow(rng, change, shape):
    samples, simplest = rng.normal(size=(20, 2, 500, 4)), min(shape, Shape.SHIFT)
    found = [fit_curves(Measure.of(x), Measure.of(change(y)), simplest) for x, y in samples]
    assert sum(curves.shape == shape for curves in found) >= 18


BENDS = [
    lambda x: x / 4 + np.tanh(1.5 * x),
    lambda x: np.exp(0.6 * x),
    lambda x: x + np.sin(2 * x) / 3,
    np.sinh,
]


@pytest.mark.parametrize(("dim", "n"), [(32, 300), (64, 3000)])
def test_many_bent_columns_beat_the_linear_and_quantile_maps_both_ways(rng, dim, n):
    mixing, ratios = np.eye(dim) + rng.normal(0, 0.05, (dim, dim)), []
    for bend in BENDS:
        x, y, points = rng.normal(size=(3, n, dim)) @ mixing
        strengths = rng.uniform(0.6, 1.2, dim)
        samples, truth = (Measure.of(x), Measure.of(bend(strengths * y))), bend(strengths * points)
        maps = [estimator(*samples) for estimator in (closed_form, LINEAR, quantile)]
        for direction, start, end in [("forward", points, truth), ("inverse", truth, points)]:
            ours, *simple = (uvp(transport(start, direction), end) for transport in maps)
            ratios.append(ours / min(simple))
    assert np.exp(np.log(ratios).mean()) < 0.7
    assert max(ratios) < 1.15


@pytest.mark.parametrize(("dim", "n"), [(2, 300), (12, 2000), (32, 1000)])
def test_a_linear_pair_gets_a_symmetric_matrix_about_as_good_as_the_textbooks(rng, dim, n):
    pair, ours, theirs = gaussian(dim), 0, 0
    points, truth = pair.coupled(1000, rng)
    for _ in range(8):
        x, y = pair.sample(n, n, rng)
        found = ClosedForm.fit(Measure.of(x), Measure.of(y))
        ours += uvp(found.transport(points), truth)
        theirs += uvp(linear_map(x, y)(points), truth)
    assert found.curves.shape == Shape.GAIN
    matrix = found.transport(np.eye(dim)) - found.transport(np.zeros((1, dim)))
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-6)
    assert ours < 1.25 * theirs


def test_the_inverse_is_exact_and_narrow_columns_count_as_much_as_wide_ones(rng):
    x, y, points = rng.normal(size=(3, 2000, 3))
    y, units = np.sinh(y) @ [[1, 0.3, 0], [0.3, 1, 0], [0, 0, 1]], np.array([1e6, 1e6, 1e-6])
    transport = closed_form(Measure.of(x * units), Measure.of(y * units))
    moved = transport(points * units)
    np.testing.assert_allclose(transport(moved, "inverse") / units, points, atol=1e-8)
    assert column_uvp(moved[:, 2:], 1e-6 * np.sinh(points[:, 2:])) < 4  # A linear map scores 9.


def test_the_chance_shares_of_two_modes_do_not_carry_rows_across(rng):
    x, y, points = rng.normal(size=(3, 300, 1)) + rng.choice([-10, 10], (3, 300, 1))
    samples = Measure.of(x), Measure.of(y + 1)
    ours, theirs = (uvp(f(*samples)(points), points + 1) for f in (closed_form, quantile))
    assert ours < min(0.1, theirs / 5)
