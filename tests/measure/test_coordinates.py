import numpy as np
import pytest

from semidual.core.maps.transport import through
from semidual.core.measure.coordinates import Coordinates
from semidual.core.measure.measure import Measure
from tests.maths import linear_map


def clouds(rng, dim):
    return [
        rng.normal(3, 1, (1000, dim)) @ (np.eye(dim) + rng.normal(0, 0.5 / dim**0.5, (dim, dim)))
        for _ in range(2)
    ]


def test_inner_products_are_kept_and_the_identity_is_the_linear_map(rng):
    x, y = clouds(rng, 5)
    c = Coordinates.whitening(Measure.of(x).moments, Measure.of(y).moments)
    products = c.scale**2 * c.source.encode(x) @ c.target.encode(y).T
    np.testing.assert_allclose(products, (x - x.mean(0)) @ (y - y.mean(0)).T, atol=1e-9)
    np.testing.assert_allclose(through(c)(x), linear_map(x, y)(x), atol=1e-8)


@pytest.mark.parametrize("dim", [3, 41])
@pytest.mark.parametrize("decades", [2, 6, 9])
def test_the_linear_map_is_exact_in_every_column_however_mixed_the_units(rng, dim, decades):
    """It is the one map with a symmetric positive matrix that turns Σp into Σq."""
    units = rng.permutation(np.logspace(-decades, decades, dim))
    x, y = (cloud * units for cloud in clouds(rng, dim))
    c = Coordinates.whitening(Measure.of(x).moments, Measure.of(y).moments)
    matrix = c.source.encoder @ c.target.decoder
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-9)
    assert np.linalg.eigvalsh(matrix).min() > 0
    moved = through(c)(x)
    np.testing.assert_allclose(np.cov((moved / units).T), np.cov((y / units).T), atol=1e-7)
    np.testing.assert_allclose(through(c)(moved, "inverse") / units, x / units, atol=1e-7)
