from dataclasses import replace

import numpy as np
import pytest
import torch

from semidual.core.estimators.neural import Neural
from semidual.core.evaluation.gaps import diagnose
from semidual.core.maps.transport import GameMap
from semidual.core.measure.coordinates import Coordinates
from semidual.core.measure.measure import Measure, Moments
from semidual.core.measure.split import Sample
from semidual.core.problems.pairs import clusters
from semidual.core.solver.networks import Players
from semidual.core.solver.settings import PRESETS, Architecture

either_side = pytest.mark.parametrize("side", ["source", "target"])

# A Gaussian pair with unequal column scales, whose optimal map is x ↦ Ax.
A = np.array([[2.0, 0.1], [0.1, 0.5]])
COVARIANCE = np.array([[9.0, 0.3], [0.3, 0.25]])
COORDINATES = Coordinates.whitening(
    Moments(np.zeros(2), COVARIANCE), Moments(np.zeros(2), A @ COVARIANCE @ A)
)


def quadratic_players(curvature, gain):
    """In the networks' coordinates, φ = curvature |y|² / 2 and T(x) = gain x."""
    architecture = Architecture("paper", (1,), (), beta=curvature, sharpness=1)
    weights = Players.initial(architecture, 2).potential_weights
    linear = gain * torch.eye(3, 2)
    return Players(architecture, {name: 0 * w for name, w in weights.items()}, {"layers_0": linear})


@either_side
@pytest.mark.parametrize(("c", "g"), [(1, 1), (2, 0.75), (0.5, 2)])
def test_the_gaps_of_a_quadratic_potential_have_their_closed_forms(rng, side, c, g):
    """In the user's units the potential's Hessian is cB⁻¹, where B is T's true
    matrix. So y° = Bx / c, and f(y°) − f(kBx) = (c / 2)(k − 1 / c)² xᵀBx."""
    source = rng.multivariate_normal([0, 0], COVARIANCE, 500)
    x, b = (source, A) if side == "target" else (source @ A, np.linalg.inv(A))
    game = GameMap(COORDINATES, quadratic_players(c, g), side)
    found = diagnose(game, Measure.of(source), Measure.of(source @ A), coupled=True)

    energy = np.mean(np.sum(x @ b * x, axis=1))
    assert found.direction == ("forward" if side == "target" else "inverse")
    assert found.inner_gap == pytest.approx(c / 2 * (g - 1 / c) ** 2 * energy, abs=1e-7)
    assert found.outer_gap == pytest.approx(c / 2 * (1 - 1 / c) ** 2 * energy, abs=1e-7)
    assert found.beta == pytest.approx(c / np.linalg.eigvalsh(b).max())
    assert found.error == pytest.approx(
        (g - 1) ** 2 * np.mean(np.sum((x @ b) ** 2, axis=1)), abs=1e-7
    )


@either_side
@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("steps", [1, 150])
def test_the_bound_holds_for_untrained_and_trained_networks(rng, side, preset, steps):
    pair = clusters(3)
    request = replace(
        PRESETS[preset],
        steps=steps,
        potential_on=side,
        map_widths=(16, 16),
        inner_steps=2,
        batch_size=64,
        selection=PRESETS[preset].selection and steps > 1,  # It would discard untrained networks.
    )
    samples = map(Sample.independent, pair.sample(500, 500, rng))
    game = Neural(request).train(*samples).game
    x, y = map(Measure.of, pair.coupled(200, rng))
    found = diagnose(game, x, y, coupled=True)
    assert min(found.inner_gap, found.outer_gap) > 0
    assert found.error <= found.bound

    blind = diagnose(game, x, y[::-1], coupled=False)
    assert blind.inner_gap == pytest.approx(found.inner_gap)
    assert blind.outer_gap is blind.bound is blind.error is None
