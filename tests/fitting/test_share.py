"""The game's share in the blend, and the whole on real clouds with planted maps."""

from types import SimpleNamespace

import numpy as np
import pytest

import semidual
from benchmarks.planted import PlantedCell
from semidual.core.estimators.affine import LINEAR
from semidual.core.estimators.quantile import quantile
from semidual.core.fitting.share import SHARES, game_worth, posterior_share
from semidual.core.maps.transport import in_units
from semidual.core.measure.measure import Measure
from tests.maths import uvp


@pytest.mark.parametrize("side", ["source", "target"])
@pytest.mark.parametrize(("gain", "share"), [(1, 0), (1.1, 0.5), (1.2, 1), (1.4, 1), (0.9, 0)])
def test_the_share_is_where_the_truth_lies_between_the_two_maps(rng, side, gain, share):
    x, y = (Measure.of(points) for points in rng.normal(size=(2, 100_000, 4)))
    game = SimpleNamespace(transport=in_units(np.full(4, 1 / 1.2)), potential_on=side)
    found = game_worth(game, in_units(np.ones(4)), x, y.pushed(lambda points: gain * points)).share
    assert found == pytest.approx(share, abs=0.06 if share == 0.5 else 0)


@pytest.mark.parametrize(
    ("estimate", "error", "share"), [(1, 2, 0), (0.95, 0.05, 1), (0.6, 0.02, 0.6)]
)
def test_without_evidence_the_game_gets_nothing_and_near_all_it_gets_all(estimate, error, share):
    assert posterior_share((SHARES - estimate) / error) == pytest.approx(share)


def test_one_far_row_is_no_evidence_for_the_game(rng):
    x, y = rng.normal(size=(2, 50, 4))
    x[0], y[0] = 100, 120
    game = SimpleNamespace(transport=in_units(np.full(4, 1 / 1.2)), potential_on="target")
    assert game_worth(game, in_units(np.ones(4)), Measure.of(x), Measure.of(y)).share == 0


@pytest.mark.parametrize(
    ("change", "estimator", "is_gradient"),
    [
        (lambda y: y + 3, "mean_shift", True),
        (lambda y: y @ [[2, 1], [1, 1]], "linear", True),
        (np.exp, "quantile", True),
        (lambda y: np.exp(y / 2) @ [[1, 0.3], [0.3, 1]], "quantile", False),
    ],
)
def test_the_report_names_the_kind_of_map(rng, change, estimator, is_gradient):
    x, y = rng.normal(size=(2, 1000, 2))
    info = semidual.fit(x, change(y), steps=20).info
    assert (info.estimator, info.is_gradient, info.diagnostics) == (estimator, is_gradient, None)


@pytest.mark.slow
def test_planted_maps_on_real_clouds_beat_the_linear_and_quantile_maps(shared):
    ratios = []
    for cell in [
        PlantedCell("lab", "saturation", 300),
        PlantedCell("lab", "creases", 3000),
        PlantedCell("flow", "regions", 3000),
        PlantedCell("mass, asinh", "leaks", 1400),
        PlantedCell("mass, raw", "waves", 1400),
        PlantedCell("weather", "waves", 3000),
    ]:
        errors = 0
        for seed in range(2):
            (x, y), (points, truth) = cell.draw(seed), cell.test_set
            simple = (f(Measure.of(x), Measure.of(y)) for f in (LINEAR, quantile))
            errors += np.array([uvp(f(points), truth) for f in (semidual.fit(x, y), *simple)])
        ratios.append(errors[0] / errors[1:].min())
    assert np.exp(np.log(ratios).mean()) < 0.7
    assert max(ratios) < 1.15
