"""Row weights and copies, through `semidual.fit`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import semidual
from semidual.core.errors import InvalidInput
from semidual.core.problems.pairs import clusters
from tests.maths import uvp

SHORT = {"steps": 250}


def test_a_weight_of_two_is_the_row_twice_and_a_zero_drops_it(rng):
    x, y = clusters(2).sample(800, 800, rng)
    a, b = rng.integers(0, 4, (2, 800))
    weighted = semidual.fit(x, y, weights=(0.37 * a, b), **SHORT)
    repeated = semidual.fit(np.repeat(x, a, axis=0), np.repeat(y, b, axis=0), **SHORT)
    assert weighted.info.estimator == "neural"
    np.testing.assert_allclose(weighted(x), repeated(x), atol=1e-5)
    assert weighted.quality.rows == repeated.quality.rows < np.count_nonzero(a) / 10


@pytest.mark.slow
def test_weights_undo_a_biased_sample(rng):
    """The target's upper half is undersampled fourfold, and weighted to make up for it."""
    pair = clusters(2)
    x, y = pair.sample(1000, 2000, rng)
    y = y[(y[:, 0] < 0) | (rng.random(2000) < 0.25)]
    learned = semidual.fit(x, y, weights=(None, np.where(y[:, 0] < 0, 1, 4)), effort=0.5)
    points, truth = pair.coupled(2000, rng)
    assert uvp(learned(points), truth) < 4  # Without them it is over 30.


def test_the_evidence_is_the_effective_size(rng):
    x, y = rng.normal(size=(2, 2000, 2))
    weights = np.where(np.arange(2000) < 100, 1, 1e-6)
    training = semidual.fit(x, y, weights=(weights, weights), effort=0.5).info.training
    assert training["effective_rows"] == pytest.approx((100, 100), rel=0.15)
    assert training["settings"]["steps"] == pytest.approx(7 * 90**0.6, rel=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_repeated_rows_do_not_pass_for_evidence(seed):
    x, y, points = np.random.default_rng(seed).normal(size=(3, 100, 4))
    once = semidual.fit(x, 2 * y + 1, seed=seed)
    repeated = semidual.fit(np.repeat(x, 8, axis=0), np.tile(2 * y + 1, (8, 1)), seed=seed)
    np.testing.assert_array_equal(repeated(points), once(points))
    assert repeated.info == once.info
    assert uvp(repeated(points), 2 * points + 1) < 6


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_named_column_weighs_the_tables_that_have_it(rng, frame):
    values, weights = rng.normal(size=50), rng.uniform(1, 2, 50)
    weighted, plain = frame({"W": weights, "v": values}), frame({"v": np.full(50, 3.0)})
    for given in ("w", ("W", None)):
        learned = semidual.fit(weighted, plain, weights=given)
        assert learned.info.columns == ["v"]
        mean = np.average(values, weights=weights)
        assert learned.inverse(plain)["v"][0] == pytest.approx(mean)
    assert list(learned(weighted)["W"]) == list(weights)


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        (([1] * 6 + [-1] * 24, None), "row 7, .* is negative"),
        ((None, [1, None] * 15), "row 2, .* is missing"),
        ((None, [1, np.inf] * 15), "row 2"),
        (([0] * 30, None), "above zero"),
        (([0, 1] * 15, None), "at least 20"),
        (([1] * 29, None), "one weight for each row"),
        ((["a"] * 30, None), "must be numbers"),
        (np.ones(30), "a pair"),
        ("mass", "Neither table has a column 'mass'"),
    ],
)
def test_bad_weights_are_refused(rng, weights, words):
    with pytest.raises(InvalidInput, match=words):
        semidual.fit(*rng.normal(size=(2, 30, 2)), weights=weights)
