"""Batches whose populations differ in their shares, or are missing on one side."""

import numpy as np
import pytest

import semidual
from benchmarks import batches, plates
from benchmarks.correction import by_semidual
from semidual.core.measure.measure import Measure
from semidual.core.measure.reference import choose_reference
from semidual.core.measure.scale import natural_scale
from tests.maths import uvp


def populations(rng, n, shares, dim):
    """Standard Gaussians, each seven units along an axis of its own."""
    kinds = rng.choice(len(shares), n, p=shares)
    return rng.normal(size=(n, dim)) + 7 * np.eye(dim)[kinds]


def corrected(batch, reference, **options):
    return semidual.correct({"b": batch, "r": reference}, reference="r", **options).maps["b"]


@pytest.mark.parametrize(
    ("ours", "theirs", "dim", "shift"),
    [
        ([0.8, 0.2], [0.3, 0.7], 2, 1),
        ([0.6, 0.4], [0.4, 0.6], 2, 1e8),
        ([0.5, 0.5, 0], [0.4, 0.4, 0.2], 10, 0.5),
    ],
    ids=["swapped majority", "far apart", "one is missing"],
)
def test_only_the_batch_effect_is_learned(rng, ours, theirs, dim, shift):
    x, y = (populations(rng, 1500, shares, dim) for shares in (ours, theirs))
    learned = semidual.fit(x, 1.2 * y + shift, keep_shares=True)
    assert learned.info.keep_shares
    assert uvp(learned(x), 1.2 * x + shift) < 2  # To match the shares, a fifth would cross.
    assert uvp(learned.inverse(1.2 * x + shift), x) < 2


def test_populations_without_a_counterpart_stay_themselves_and_are_named(rng):
    x = populations(rng, 2000, [0.4, 0.3, 0.2, 0.1, 0], 6)
    y = populations(rng, 2000, [0.3, 0.4, 0, 0, 0.3], 6)
    learned = corrected(x, y + 0.8)
    assert uvp(learned(x), x + 0.8) < 1
    report = learned.info.correction
    found = [(p.side, p.description.split(",")[0]) for p in report.unmatched]
    assert found == [("source", "high 3"), ("source", "high 4"), ("target", "high 5")]
    np.testing.assert_allclose([p.share for p in report.unmatched], [0.2, 0.1, 0.3], atol=0.03)
    assert report.mixing_before < 0.5 < 0.85 < report.mixing_after


@pytest.mark.parametrize("draw", ["normal", "lognormal", "exponential"])
def test_two_samples_of_one_batch_hardly_move(rng, draw):
    x, y = getattr(rng, draw)(size=(2, 1500, 8))
    learned = corrected(x, y)
    assert uvp(learned(x), x) < 0.5
    assert not learned.info.correction.unmatched


def test_a_single_population_is_moved_whole(rng):
    x, y = rng.normal(size=(2, 1500, 25))
    assert uvp(corrected(x, 2 * y + 3)(x), 2 * x + 3) < 1


def test_weights_count_as_copies_do(rng):
    """Half of the reference's rows are shifted, but weigh next to nothing."""
    x, y = rng.normal(size=(2, 2000, 3))
    y[1000:] += 1
    learned = semidual.fit(x, y, weights=(None, np.repeat([1, 1e-6], 1000)), keep_shares=True)
    assert uvp(learned(x), x) < 1


def test_raw_intensities_keep_their_zeros_and_come_back_in_their_units(rng):
    x, y = (5 * np.sinh(populations(rng, 2000, [0.5, 0.3, 0.2], 4).clip(min=0)) for _ in "xy")
    learned = corrected(x, 1.5 * y)
    moved = learned(x)
    assert (learned.info.transform, learned.info.cofactor) == ("asinh", 5)
    assert moved.min() == 0
    assert np.mean((moved == 0) == (x == 0)) > 0.97
    assert uvp(np.arcsinh(moved / 5), np.arcsinh(1.5 * x / 5)) < 0.5


@pytest.mark.parametrize(("rows", "dim"), [(20, 1), (20, 50), (25, 3), (300, 1)])
@pytest.mark.parametrize("kind", ["constant", "binary", "counts", "normal"])
def test_tiny_and_degenerate_tables_give_possible_values(rng, rows, dim, kind):
    x, y = {
        "constant": np.arange(2.0)[:, None, None] * np.ones((rows, dim)),
        "binary": rng.integers(0, 2, (2, rows, dim)) * 1.0,
        "counts": rng.poisson(0.7, (2, rows, dim)) * 1.0,
        "normal": rng.normal(size=(2, rows, dim)),
    }[kind]
    moved = corrected(x, y)(x)
    assert y.min() - 3 * y.std() <= moved.min() <= moved.max() <= y.max() + 3 * y.std()


@pytest.mark.parametrize(
    ("top", "noise", "cofactor"), [(5000, 0.5, 5), (2**18, 100, 150), (2**22, 2500, 6000)]
)
def test_each_instrument_gets_its_fields_cofactor(rng, top, noise, cofactor):
    bright = rng.random((4000, 6)) < 0.3
    values = bright * top * rng.lognormal(-2.5, 0.8, bright.shape)
    assert natural_scale(values + rng.normal(0, noise, bright.shape)) == ("asinh", cofactor)


def test_values_that_are_on_a_good_scale_already_stay_on_it(rng):
    cells = populations(rng, 4000, [0.9, 0.07, 0.03], 3)
    for points in (cells.clip(min=0), 500 * cells + 2000, 50 * (cells - cells.mean(axis=0))):
        assert natural_scale(points)[0] == "none"


def test_the_reference_is_central_and_has_every_population(rng):
    def batch(shares, shift):
        return Measure.of(populations(rng, 500, shares, 4) + shift)

    assert choose_reference([batch([0.5, 0.5], shift) for shift in (0, 2, 1)]) == 2
    assert choose_reference([batch(shares, 0) for shares in ([1], [0.6, 0.4], [0, 1])]) == 1


@pytest.mark.slow
def test_cell_lines_keep_their_line_and_their_distance(shared):
    for case in batches.cell_lines():
        result = by_semidual(case)
        assert result.vote() >= 0.99, case.name
        assert result.distance_kept(case) >= 0.9, case.name


@pytest.mark.slow
def test_labs_have_half_of_harmonys_gap(shared):
    """Harmony's gaps and votes are those of benchmarks.correction."""
    harmony = [(0.286, 0.924), (0.184, 0.917)]
    for case, (gap, vote) in zip(batches.labs(*batches.TUNING_LABS), harmony, strict=True):
        result = by_semidual(case)
        assert result.gap() / case.gap() < gap / 2
        assert result.vote() > vote - 0.01


@pytest.mark.slow
def test_raw_plates_end_closer_than_with_cytonorm(shared):
    cytonorm = [0.0902, 0.116, 0.0266, 0.0329]
    np.testing.assert_array_less(plates.distances(plates.by_semidual()), cytonorm)
