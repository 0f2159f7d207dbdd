import numpy as np
import pytest

from semidual.core.measure.copies import count_copies
from semidual.core.measure.measure import Measure
from semidual.core.measure.split import Split


def split(points, weights=None):
    return Split.of(Measure.of(points, weights), np.random.default_rng(0))


def rows(measure):
    return set(map(tuple, measure.points))


def test_every_row_is_in_one_part(rng):
    points = rng.normal(size=(1000, 3))
    parts = split(points)
    found = [rows(part) for part in (parts.test, parts.seen.validation, parts.seen.training)]
    assert list(map(len, found)) == [100, 180, 720]
    assert set.union(*found) == rows(Measure.of(points))


@pytest.mark.parametrize(
    ("dim", "decimals"), [(2, 15), (4, 15), (10, 1)], ids=["plane", "continuous", "rounded"]
)
def test_no_copy_of_a_held_out_row_is_trained_on(rng, dim, decimals):
    points = rng.normal(size=(1000, dim)).round(decimals)
    bootstrap = points[rng.integers(1000, size=2000)]
    parts = split(bootstrap)
    assert len(parts.whole) == len(np.unique(bootstrap, axis=0))
    assert not rows(parts.seen.training) & (rows(parts.test) | rows(parts.seen.validation))
    np.testing.assert_allclose(parts.whole.mean, bootstrap.mean(axis=0))


TABLES = {
    "continuous": lambda rng: rng.normal(size=(500, 4)),
    "one column": lambda rng: rng.normal(size=(500, 1)),
    "one rounded column": lambda rng: rng.normal(size=(3000, 1)).round(1),
    "rounded": lambda rng: rng.normal(size=(3000, 2)).round(1),
    "counts": lambda rng: rng.poisson(0.3, (3000, 6)).astype(float),
    "correlated counts": lambda rng: rng.poisson(rng.gamma(2, 2, (3000, 1)), (3000, 3)) * 1.0,
    "empty rows": lambda rng: rng.lognormal(size=(3000, 20)) * (rng.random((3000, 1)) > 0.03),
}


@pytest.mark.parametrize("table", TABLES)
def test_ties_count_and_repeating_or_reordering_a_table_changes_nothing(rng, table):
    points = TABLES[table](rng)
    once, repeated = split(points), split(rng.permutation(np.tile(points, (3, 1))))
    assert once.whole.effective_size > 0.95 * len(points)
    np.testing.assert_array_equal(repeated.whole.points, once.whole.points)
    np.testing.assert_allclose(repeated.whole.probabilities, once.whole.probabilities)


def test_a_designed_table_of_few_values_has_no_copies():
    assert count_copies(np.repeat(np.eye(4), 250, axis=0)) == 0


def test_a_weight_of_two_is_the_row_twice(rng):
    points, counts = rng.normal(size=(300, 3)), rng.integers(1, 4, 300)
    weighted, repeated = split(points, 7.0 * counts), split(np.repeat(points, counts, axis=0))
    np.testing.assert_array_equal(weighted.whole.points, repeated.whole.points)
    np.testing.assert_allclose(weighted.whole.weights, repeated.whole.weights)


def test_rows_that_differ_only_in_a_tiny_digit_are_no_copies(rng):
    points = np.column_stack([np.repeat(rng.normal(size=100), 2), 1e-30 * rng.normal(size=200)])
    assert count_copies(np.vstack([points, [0, 1]])) == 0
