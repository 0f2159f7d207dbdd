import numpy as np
import pytest

from semidual.core.studies.estimates import with_own_error
from semidual.core.studies.lines import Line
from semidual.core.studies.measured import Measured
from semidual.core.studies.rate import rate
from semidual.core.studies.rate_report import Reference
from tests.fixtures import FIRST_MAP

SIZES = [100, 300, 1000, 3000, 10_000]


def report(law, sizes=SIZES, noise=0.02, reference=None, **options):
    rng = np.random.default_rng(0)
    pairs = [(size, size) if isinstance(size, int) else size for size in sizes]
    runs = [
        Measured(n, m, "map", law(n, m) * np.exp(rng.normal(0, noise)), 2.0, {"linear": 1.0}, None)
        for n, m in pairs
        for _ in range(3)
    ]
    reference = reference and with_own_error(reference, runs)
    return rate(runs, reference, **options, complete=True, missing=[], error_source="ground_truth")


@pytest.mark.parametrize(("seeds", "spreads"), [(3, 0.3), (3, np.linspace(0.5, 0.1, 5)), (1, 0.3)])
def test_the_interval_covers_a_planted_slope_95_times_in_100(rng, seeds, spreads):
    spreads, covered = np.broadcast_to(spreads, 5)[:, None], []
    for _ in range(2000):
        noise = np.exp(spreads * rng.normal(size=(5, seeds)) - spreads**2 / 2)
        low, high = Line.through(SIZES, np.power(SIZES, -0.6)[:, None] * noise).slope_interval
        covered.append(low < -0.6 < high)
    assert 0.93 < np.mean(covered) < 0.98


def test_the_interval_covers_the_luck_of_a_last_size_that_all_seeds_share(rng):
    covered = []
    for noise in rng.lognormal(0, 0.3, (1000, 5, 3)):
        noise[-1] = noise[-1, 0]
        errors = np.power(SIZES, -0.6)[:, None] * noise
        low, high = Line.through(SIZES, errors, [False] * 4 + [True]).slope_interval
        covered.append(low < -0.6 < high)
    assert 0.93 < np.mean(covered) < 0.98


@pytest.mark.parametrize(
    ("slope", "word"), [(-0.8, "steeper"), (-0.5, "indistinguishable"), (-0.3, "shallower")]
)
def test_the_slope_is_compared_with_the_theory(slope, word):
    found = report(lambda n, _: 4 * n**slope)
    assert found.slope == pytest.approx(slope, abs=0.02)
    assert found.intercept == pytest.approx(np.log10(4), abs=0.05)
    assert found.points[0].l2_uvp == pytest.approx(100 * 4 * 100**slope / 2, rel=0.05)
    assert (found.versus_theory, found.floor) == (word, False)


def test_an_interval_that_fits_anything_is_not_called_agreement():
    found = report(lambda n, _: n**-0.5, [100, 200], noise=0.5)
    assert found.slope_ci[0] < -0.5 < found.slope_ci[1]
    assert found.versus_theory is None
    assert "too few runs" in found.summary


@pytest.mark.parametrize(
    ("error", "noise", "words"),
    [(1, 0.01, "little or not at all"), (1, 0.5, "not yet known"), (0, 0, "no error at any size")],
)
def test_a_flat_line_rules_out_a_gain_only_if_its_interval_does(error, noise, words):
    assert words in report(lambda n, _: error * n**0.2, [100, 200], noise).summary


def test_one_size_has_no_slope():
    assert report(lambda n, _: 1 / n, [100]).slope is None


def test_a_floor_is_named_and_not_extrapolated():
    found = report(lambda n, _: 1 / n + 0.003, target_error=1e-4)
    assert found.floor
    assert "More rows would not help" in found.summary
    assert found.samples_needed is None


def test_each_size_that_varies_has_its_own_slope():
    sweeps = [(n, 5000) for n in SIZES], [(5000, m) for m in SIZES]
    both = report(lambda n, m: n**-0.7 * m**-0.2, [*sweeps[0], *sweeps[1]])
    assert (both.slope_n.slope, both.slope_m.slope) == pytest.approx((-0.7, -0.2), abs=0.02)
    only_m = report(lambda n, m: m**-0.2, sweeps[1])
    assert (only_m.axis, only_m.slope_n, only_m.slope) == ("m", None, pytest.approx(-0.2, abs=0.02))


def test_samples_needed_is_where_the_line_meets_the_target():
    found = report(lambda n, _: n**-0.5, noise=0.05, target_error=0.005)
    low, high = found.samples_needed_ci
    assert found.samples_needed == pytest.approx(40_000, rel=0.2)
    assert 20_000 < low < 40_000 < high < 80_000


def test_the_last_distance_at_the_references_size_is_added_to_every_distance():
    reference = Reference(map_id="r", estimator="neural", n=40_000, m=40_000)
    found = report(lambda n, _: n**-0.5, noise=0, reference=reference)
    assert found.reference.error == pytest.approx(40_000**-0.5)
    assert [p.error for p in found.points] == pytest.approx([n**-0.5 + 40_000**-0.5 for n in SIZES])


@pytest.mark.parametrize("shared", [0, 0.3])
def test_the_ranges_cover_a_truth_whose_error_the_reference_partly_shares(shared):
    def distance(n, _):
        """Between two errors of squared lengths n^-0.5 and 40,000^-0.5, at the cosine `shared`."""
        return n**-0.5 + 40_000**-0.5 - 2 * shared * (n * 40_000) ** -0.25

    reference = Reference(map_id="r", estimator="neural", n=40_000, m=40_000)
    found = report(distance, noise=0, reference=reference, target_error=0.005)
    assert all(p.error_range[0] < p.n**-0.5 < p.error_range[1] for p in found.points)
    assert found.samples_needed_ci[0] < 40_000 < found.samples_needed_ci[1]


@pytest.mark.parametrize(("standard_error", "noisy"), [(0.05, False), (0.6, True)])
def test_test_rows_that_disagree_widen_the_range_and_are_named(standard_error, noisy):
    runs = [Measured(n, n, None, 1, 2, {}, None, standard_error=standard_error) for n in SIZES]
    reference = Reference(map_id="r", estimator="neural", n=40_000, m=40_000, error=0.5)
    found = rate(runs, reference, complete=True, missing=[], error_source="estimated")
    assert (found.points[-1].error_range[1] > 4) == ("too uneven" in found.summary) == noisy


@pytest.mark.parametrize(
    ("has_networks", "status", "blind"),
    [
        (True, "undecided", False),
        (True, "differs", True),
        (False, "matches", False),
        (False, "differs", True),
        (True, None, False),
        (False, None, True),
    ],
)
def test_a_reference_is_blind_if_it_differs_from_the_target(has_networks, status, blind):
    info = FIRST_MAP.info.model_copy(deep=True)
    info.quality.status_after = status
    info.diagnostics = info.diagnostics if has_networks else None
    assert Reference.of("r", info).blind == blind


def test_a_closed_form_reference_gives_a_warning_and_no_number():
    reference = Reference(map_id="r", estimator="linear", n=40_000, m=40_000, blind=True)
    found = report(lambda n, _: 1 / n, reference=reference, target_error=1e-5)
    assert found.samples_needed is None
    assert "bias cannot be seen: each error is a lower bound" in found.summary
    assert {point.error_range[1] for point in found.points} == {None}
