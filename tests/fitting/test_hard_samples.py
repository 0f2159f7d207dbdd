"""Samples that break other tools, through `semidual.fit` with its default settings."""

import numpy as np
import pytest
from scipy import stats

import semidual
from semidual.core.errors import InvalidInput
from semidual.core.measure.measure import Measure
from semidual.core.measure.split import Split
from semidual.core.problems.mix3to10 import mix3to10
from semidual.core.problems.pairs import clusters, gaussian
from semidual.core.studies.rate_report import Reference
from tests.maths import column_uvp, uvp


@pytest.fixture
def bent(rng):
    """A non-linear pair on which the best linear map scores about 10."""
    return (*clusters(2).sample(600, 600, rng), *clusters(2).coupled(2000, rng))


@pytest.mark.parametrize(
    ("scale", "offset"), [pytest.param(1e6, 0, marks=pytest.mark.slow), (1e-6, 0), (1, 1e8)]
)
@pytest.mark.slow
def test_extreme_values(bent, scale, offset):
    x, y, points, truth = (cloud * scale + offset for cloud in bent)
    assert uvp(semidual.fit(x, y)(points), truth) < 4


@pytest.mark.slow
def test_a_narrow_column_beside_bent_ones_keeps_its_own_map(bent, rng):
    narrow = [1e-6 * rng.normal(size=(len(cloud), 1)) for cloud in bent[:3]]
    narrow = [narrow[0], 3 * narrow[1] + 1e-5, narrow[2], 3 * narrow[2] + 1e-5]
    x, y, points, truth = (np.hstack([1e4 * a, b]) for a, b in zip(bent, narrow, strict=True))
    assert column_uvp(semidual.fit(x, y)(points), truth) < 5


@pytest.mark.parametrize("wide", [np.sinh, np.positive], ids=["bent", "straight"])
def test_a_narrow_column_is_bent_too(rng, wide, tmp_path):
    """Each column has an increasing function of its own, which is optimal in any units."""
    x, points, other = rng.normal(size=(3, 1500, 2)) @ [[1, 0.4], [0, 1]]
    y, truth = (np.column_stack([wide(a), np.tanh(2 * b) + b / 4]) for a, b in (other.T, points.T))
    x, y, points, truth = (cloud * [1e4, 1e-3] for cloud in (x, y, points, truth))
    semidual.fit(x, y).save(tmp_path / "map")
    learned = semidual.load(tmp_path / "map")
    assert column_uvp(learned(points), truth) < 4  # A linear map scores 12.
    assert column_uvp(learned.inverse(truth), points) < 4
    assert not Reference.of("id", learned.info).blind


def test_only_the_narrow_column_changes(rng):
    x, y, points = rng.normal(size=(3, 1000, 3)) * [1e6, 1, 1e-6]
    assert column_uvp(semidual.fit(x, y * [1, 1, 3])(points), points * [1, 1, 3]) < 2


@pytest.mark.slow
def test_the_standardized_cost_solves_the_problem_in_pooled_deviations(bent):
    x, y, points, truth = (cloud * [1e4, 1e-3] for cloud in bent)
    learned = semidual.fit(x, y, cost="standardized")
    assert column_uvp(learned(points), truth) < 5
    assert column_uvp(learned.inverse(truth), points) < 5


@pytest.mark.slow
def test_constant_and_repeated_columns(bent):
    x, y, points, truth = (
        np.column_stack([cloud, cloud, np.full(len(cloud), constant)])
        for cloud, constant in zip(bent, (0.1, 7.3, 0.1, 7.3), strict=True)
    )
    moved = semidual.fit(x, y)(points)
    assert uvp(moved, truth) < 4
    np.testing.assert_allclose(moved[:, :2], moved[:, 2:4], atol=1e-5)
    np.testing.assert_allclose(moved[:, 4], 7.3)


def test_a_column_that_is_constant_in_the_target_collapses(rng):
    x, y = rng.normal(size=(2, 200, 2))
    np.testing.assert_allclose(semidual.fit(x, y * [1, 0] + 5)(x)[:, 1], 5)


def test_all_rows_equal():
    learned = semidual.fit(np.ones((30, 2)), np.full((30, 2), 4))
    np.testing.assert_allclose(learned([[1, 1]]), [[4, 4]])


@pytest.mark.slow
def test_counts_that_are_mostly_zero(rng):
    x, y, points = rng.poisson(0.3, size=(3, 1500, 6))
    assert uvp(semidual.fit(x, 3 * y)(points), 3.0 * points) < 2


def test_a_linear_pair_gets_a_linear_map(rng):
    """The error of the means and covariances is about 100 × (2 + 12 / 2) / 1000."""
    (x, y), (points, truth) = gaussian(12).sample(1000, 1000, rng), gaussian(12).coupled(999, rng)
    learned = semidual.fit(x, y)
    assert learned.info.estimator == "linear"
    assert uvp(learned(points), truth) < 1.2


@pytest.mark.parametrize(("n", "dim"), [(1000, 12), (40, 100)])
def test_a_shift_gets_no_invented_structure(rng, n, dim):
    x, y = rng.normal(size=(n, dim)), rng.normal(-2, size=(n, dim))
    shifts = semidual.fit(x, y)(x) - x
    assert np.ptp(shifts, axis=0).max() < 1e-9
    assert np.square(shifts + 2).mean() < 1.05 * np.square(y.mean(0) - x.mean(0) + 2).mean()


def test_uint8_pixels_do_not_wrap(rng):
    x, y, points = rng.integers(150, 250, size=(3, 1000, 3), dtype=np.uint8)
    assert uvp(semidual.fit(x, y - 140)(points), points - 140.0) < 1


@pytest.mark.slow
def test_one_dimension_is_as_close_to_the_quantile_map_as_the_samples_quantiles_are(rng):
    levels, ours, theirs = np.linspace(0.005, 0.995, 500), 0, 0
    points, truth = stats.norm.ppf(levels), stats.expon.ppf(levels)
    for _ in range(4):
        x, y = rng.normal(size=400), rng.exponential(size=400)
        ours += np.mean((semidual.fit(x, y)(points) - truth) ** 2)
        # The quantiles get the same rows: those that are not set aside for the quality report.
        shuffler = np.random.default_rng(0)
        splits = (Split.of(Measure.of(cloud[:, None]), shuffler) for cloud in (x, y))
        quantiles = (np.sort(split.seen.points[:, 0]) for split in splits)
        theirs += np.mean((np.interp(points, *quantiles) - truth) ** 2)
    assert ours < 1.2 * theirs


def test_more_columns_than_rows(rng):
    """The error of 60 rows' mean and scale is about 100 × 3 / 60."""
    x, y, points = rng.normal(size=(3, 60, 200))
    assert uvp(semidual.fit(x, 2 * y + 1)(points), 2 * points + 1) < 7


def test_sixty_rows_against_twenty_thousand(rng):
    x, y, points = (rng.normal(size=(n, 3)) for n in (60, 20_000, 1000))
    assert uvp(semidual.fit(x, 2 * y + 1)(points), 2 * points + 1) < 10


def test_a_source_equal_to_the_target(bent):
    learned = semidual.fit(bent[1], bent[1])
    np.testing.assert_allclose(learned(bent[3]), bent[3], atol=1e-9)
    assert "already match" in learned.quality.verdict


def test_twenty_rows_fit_and_nineteen_are_refused(rng):
    x, y = rng.normal(size=(2, 20, 2))
    assert "too few to judge" in semidual.fit(x, y).quality.verdict
    with pytest.raises(InvalidInput, match="at least 20"):
        semidual.fit(x[1:], y)


@pytest.mark.slow
def test_with_fewer_rows_than_columns_a_fit_beats_a_constant_map(weights, rng):
    """The target's mean scores 100, and matching each column scores about 130."""
    pair = mix3to10(128, weights)
    learned, (points, truth) = semidual.fit(*pair.sample(100, 100, rng)), pair.test_set()
    assert uvp(learned(points), truth) < 80
    assert learned.info.estimator == "linear"
