from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from semidual.core.problems.pairs import clusters
from semidual.core.recipe import PRESETS, Recipe
from semidual.core.solver.coordinates import Coordinates, Moments
from semidual.core.solver.networks import Players, Potential
from semidual.core.solver.training import train
from semidual.core.solver.transport import Transport
from semidual.core.studies.diagnostics import diagnose

either_side = pytest.mark.parametrize("side", ["source", "target"])

# A Gaussian pair with unequal column scales, whose optimal map is x ↦ Ax.
A = np.array([[2.0, 0.1], [0.1, 0.5]])
COVARIANCE = np.array([[9.0, 0.3], [0.3, 0.25]])
COORDINATES = Coordinates.balanced(
    Moments(np.zeros(2), COVARIANCE), Moments(np.zeros(2), A @ COVARIANCE @ A)
)


def quadratic_players(curvature, gain):
    """In the networks' coordinates, φ = curvature |y|² / 2 and T(x) = gain x."""
    players = Players(2, Recipe().sized(2, 100, 100))
    players.potential = Potential(beta=curvature)
    players.potential.convex = lambda y: 0
    players.map = nn.Linear(2, 2, bias=False)
    players.map.weight.data = gain * torch.eye(2)
    return players.requires_grad_(False)


@either_side
@pytest.mark.parametrize(("c", "g"), [(1, 1), (2, 0.75), (0.5, 2)])
def test_the_gaps_of_a_quadratic_potential_have_their_closed_forms(rng, side, c, g):
    """In the user's units the potential's Hessian is cB⁻¹, where B is the free network's true
    matrix. So y° = Bx / c, and f(y°) − f(kBx) = (c / 2)(k − 1 / c)² xᵀBx."""
    source = rng.multivariate_normal([0, 0], COVARIANCE, 500)
    x, b = (source, A) if side == "target" else (source @ A, np.linalg.inv(A))
    transport = Transport(COORDINATES, quadratic_players(c, g), Recipe(potential_on=side))
    found = diagnose(transport, source, source @ A, coupled=True)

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
    recipe = replace(
        PRESETS[preset],
        steps=steps,
        potential_on=side,
        map_widths=(16, 16),
        inner_steps=2,
        batch_size=64,
    )
    transport = train(*pair.sample(500, 500, rng), recipe, allow_closed_form=False).transport
    x, y = pair.coupled(200, rng)
    found = diagnose(transport, x, y, coupled=True)
    assert min(found.inner_gap, found.outer_gap) > 0
    assert found.error <= found.bound

    blind = diagnose(transport, x, y[::-1].copy(), coupled=False)
    assert blind.inner_gap == pytest.approx(found.inner_gap)
    assert blind.outer_gap is blind.bound is blind.error is None
