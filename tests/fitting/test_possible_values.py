"""Bounds, atoms, outliers and modes, through `semidual.fit` with its default settings."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import wasserstein_distance

import semidual
from semidual.core.errors import InvalidInput
from semidual.core.estimators.quantile import quantile
from semidual.core.measure.distances import sliced_w2_squared
from semidual.core.measure.measure import Measure
from tests.maths import uvp


@pytest.mark.slow
def test_weather_is_possible_and_jointly_nearer_than_quantile_mapping(shared):
    x, y, later, truth = (
        pl.read_csv(shared / "real" / "weather" / f"{name}.csv").to_numpy()
        for name in ("gcm_c", "rcm_c", "gcm_p", "rcm_p")
    )
    moved = semidual.fit(x, y)(later)
    assert np.delete(moved, 1, axis=1).min() >= 0  # All but the temperature.
    assert np.mean(moved[:, 0] == 0) == pytest.approx(np.mean(truth[:, 0] == 0), abs=0.03)

    def distance(points):
        return sliced_w2_squared(*(Measure.of(c / truth.std(axis=0)) for c in (points, truth)))

    assert distance(moved) < distance(quantile(Measure.of(x), Measure.of(y))(later)) / 3


@pytest.mark.slow
def test_dry_days_are_exactly_dry_in_both_directions(shared):
    x, y = (
        pl.read_csv(shared / "real" / "weather" / f"vancouver_{name}.csv").to_numpy()
        for name in ("model", "station")
    )
    learned = semidual.fit(x[::2], y[::2])
    for moved, truth in [(learned(x[1::2]), y), (learned.inverse(y[1::2]), x)]:
        assert moved[:, 1].min() == 0
        assert np.mean(moved[:, 1] == 0) == pytest.approx(np.mean(truth[:, 1] == 0), abs=0.03)


@pytest.mark.slow
def test_raw_mass_cytometry_is_never_negative(shared):
    x, y = (
        np.loadtxt(shared / "cytometry" / "mass" / f"Person1Day{day}_baseline.csv", delimiter=",")
        for day in (1, 2)
    )
    learned = semidual.fit(x[:1000], y[:1000])
    assert min(learned(x).min(), learned.inverse(y).min()) == 0


@pytest.mark.parametrize(
    "draw",
    [lambda rng, level, n: rng.poisson(level, n), lambda rng, level, n: rng.lognormal(0, level, n)],
    ids=["counts", "concentrations"],
)
def test_what_is_never_negative_stays_so(rng, draw):
    x, y = draw(rng, 1.5, (2500, 3)), draw(rng, 0.7, (2500, 3))
    learned = semidual.fit(x[:500], y[:500])
    assert min(learned(x).min(), learned.inverse(y).min(), learned([[-5, 0, 9]]).min()) >= 0
    assert wasserstein_distance(learned(x)[:, 0], y[:, 0]) < 0.25 * y[:, 0].std()


@pytest.mark.parametrize("options", [{}, {"cost": "standardized", "transform": "log1p"}], ids=str)
def test_pixels_that_pile_up_stay_inside(rng, options):
    x, y = (
        rng.normal(*moments, (3000, 3)).clip(0, 255).round() for moments in [(110, 60), (150, 90)]
    )
    moved = semidual.fit(x[:600], y[:600], **options)(x)
    assert (moved.min(), moved.max()) == (0, 255)
    assert np.mean(moved == 255) == pytest.approx(np.mean(y == 255), abs=0.03)


@pytest.mark.slow
def test_a_flag_stays_a_flag_in_the_targets_shares_whichever_rows_go_together(rng):
    x, y = rng.normal(size=(2, 3000, 3))
    x[:, 0], y[:, 0] = rng.random(3000) < 0.3, rng.random(3000) < 0.6
    learned = semidual.fit(x[:800], y[:800])
    for moved, truth in [(learned(x), y), (learned.inverse(y), x)]:
        assert set(moved[:, 0]) == {0, 1}
        assert moved[:, 0].mean() == pytest.approx(truth[:800, 0].mean(), abs=0.04)
    alone = np.vstack([learned(x[row : row + 1]) for row in range(100)])
    np.testing.assert_allclose(alone, learned(x)[:100], atol=1e-4)
    assert set(learned(x, t=0.25)[:, 0]) <= {0, 0.25, 0.75, 1}
    assert not any(column.tied for column in learned.quality.columns)


def test_ties_that_nothing_can_break_are_reported(rng):
    x, y = rng.random(400) < 0.3, rng.random(400) < 0.7
    learned = semidual.fit(x, y)
    assert set(learned(x)) <= {0, 1}
    assert learned.quality.status_after == "differs"
    assert "no other column breaks the ties in column '1'" in learned.quality.verdict


def test_zeros_stay_zeros_where_their_shares_differ_by_chance(rng):
    x, y, points = rng.lognormal(size=(3, 600, 4)) * (rng.random((3, 600, 4)) < 0.5)
    moved = semidual.fit(x, 2 * y)(points)
    np.testing.assert_array_equal(moved == 0, points == 0)


def test_no_bound_is_invented_where_a_sample_merely_ends(rng):
    x, y = rng.normal(size=(2, 400, 2))
    moved = semidual.fit(x, 2 * y + 20)([[-15, 15]])
    np.testing.assert_allclose(moved, [[-10, 50]], atol=4)


@pytest.mark.parametrize("side", [0, 1], ids=["source", "target"])
def test_one_wild_cell_does_no_harm_and_is_named(rng, side):
    x, y, points = rng.normal(size=(3, 400, 3))
    tables = [x, y + 2]
    tables[side][41, 1] = 1000
    learned = semidual.fit(*(pl.DataFrame(table, ["a", "b", "c"]) for table in tables))
    assert np.sqrt(np.square(learned(points) - points - 2).mean(axis=0)).max() < 0.15
    assert (
        f"1000 in row 42 of the {('source', 'target')[side]}'s column 'b'"
        in learned.quality.verdict
    )
    assert tables[side][41, 1] == 1000


def test_a_rare_population_in_both_samples_is_not_drawn_in_on_one_side(rng):
    x, y = rng.normal(size=(2, 300, 1))
    x[:2] += 1000
    y[:6] += 1000
    learned = semidual.fit(x, y)
    assert not learned.quality.outliers
    assert learned([1000.0]) == pytest.approx(1000, rel=0.5)


@pytest.mark.slow
def test_points_do_not_land_between_modes_and_far_ones_still_extrapolate(rng):
    angles = np.arange(8) * np.pi / 4
    modes = 5 * np.column_stack([np.cos(angles), np.sin(angles)])
    x, noise, points = rng.normal(size=(3, 3000, 2))
    learned = semidual.fit(x, rng.choice(modes, 3000) + noise / 4)
    distances = np.linalg.norm(learned(points)[:, None] - modes, axis=2).min(axis=1)
    assert np.mean(distances > 1) <= 0.05
    assert np.linalg.norm(learned([[10, 0]])) > 6.5
    assert learned.info.is_gradient is False


@pytest.mark.parametrize(
    ("options", "there", "back"),
    [
        ({"transform": "log1p"}, np.log1p, np.expm1),
        ({"transform": "asinh"}, lambda v: np.arcsinh(v / 5), lambda v: 5 * np.sinh(v)),
        (
            {"transform": "asinh", "cofactor": 150},
            lambda v: np.arcsinh(v / 150),
            lambda v: 150 * np.sinh(v),
        ),
    ],
    ids=["log1p", "asinh", "cofactor"],
)
def test_a_transform_is_where_the_cost_is_measured_and_is_undone(
    rng, options, there, back, tmp_path
):
    scaled = rng.normal(8, 1, (100, 2))
    semidual.fit(back(scaled), back(scaled + 1), **options).save(tmp_path / "map")
    learned, points = semidual.load(tmp_path / "map"), back(rng.normal(8, 1, (50, 2)))
    assert (learned.info.estimator, learned.w2_squared) == ("mean_shift", pytest.approx(2))
    moved = back(there(points) + 1)
    np.testing.assert_allclose(learned(points), moved)
    np.testing.assert_allclose(learned.inverse(moved), points)
    np.testing.assert_allclose(learned(points, t=0.5), (points + moved) / 2)


def test_a_value_outside_the_transforms_domain_is_refused_by_row(rng):
    x = rng.random((30, 2))
    learned, bad = semidual.fit(x, x, transform="log1p"), x.copy()
    bad[6, 1] = -1
    with pytest.raises(InvalidInput, match="the target, row 7, column '2'"):
        semidual.fit(x, bad, transform="log1p")
    with pytest.raises(InvalidInput, match="row 7, column '2'"):
        learned(bad)


def test_counts_that_are_mostly_zero_keep_their_values(rng):
    x, y, points = rng.poisson(0.3, size=(3, 500, 6))
    assert uvp(semidual.fit(x, 3 * y)(points), 3.0 * points) < 1
