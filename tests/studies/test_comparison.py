import numpy as np
import pytest

from semidual.core.studies.comparison import compare
from semidual.core.studies.measured import Measured


def compared(**errors):
    """A None is a run that did not finish."""
    runs = {
        name: [
            Measured(100, 100, None, error, 1.0, {}, None, seconds=2.0 * seed, seed=seed)
            for seed, error in enumerate(own)
            if error is not None
        ]
        for name, own in errors.items()
    }
    return compare(runs, next(iter(runs)), True, "ground_truth")


def test_pairing_cancels_the_luck_of_the_draws():
    found = compared(a=[1, 10, 100], b=[2, 20, 200])
    (point,) = found.solvers[1].points
    assert (point.ratio, *point.ratio_ci) == pytest.approx((2, 2, 2))
    assert (point.error, point.seconds, point.seeds) == (74, 2, 3)
    assert found.summary.endswith("worse.")


def test_the_interval_covers_a_planted_ratio_95_times_in_100(rng):
    covered = []
    for luck, own in rng.lognormal(0, [[1], [0.3]], (1000, 2, 3)):
        low, high = compared(a=luck, b=luck * own / 2).solvers[1].points[0].ratio_ci
        covered.append(low < 0.5 < high)
    assert 0.93 < np.mean(covered) < 0.97


def test_only_draws_that_both_finished_are_paired():
    found = compared(a=[1, 10, None], b=[None, 5, 7], c=[None, None, 1])
    b, c = (solver.points[0] for solver in found.solvers[1:])
    assert (b.ratio, b.ratio_ci, c.ratio) == (pytest.approx(0.5), None, None)
    assert "c and a have no finished draw in common" in found.summary


def test_a_solver_with_no_error_leaves_every_number_finite():
    found = compared(exact=[0, 0], other=[1e9, 1e12])
    (point,) = found.solvers[1].points
    assert "exact has no error at all" in found.summary
    assert 1 < point.ratio_ci[0] <= point.ratio <= point.ratio_ci[1] < np.inf


def test_seeds_that_share_all_rows_count_as_one_draw(rng):
    def runs(n, errors):
        return [
            Measured(n, n, None, error, 1.0, {}, None, seed=seed, all_rows=n == 400)
            for seed, error in enumerate(errors)
        ]

    def last_interval(some, every):
        own = {"a": runs(100, np.ones(len(some))) + runs(400, [1] * 3)}
        own["b"] = runs(100, some) + runs(400, [every] * 3)
        return compare(own, "a", True, "ground_truth").solvers[1].points[-1].ratio_ci

    intervals = [last_interval(luck[:3], luck[3]) for luck in rng.lognormal(0, 0.5, (1000, 4))]
    assert 0.93 < np.mean([low < 1 < high for low, high in intervals]) < 0.97
    assert last_interval([], 2) is None
