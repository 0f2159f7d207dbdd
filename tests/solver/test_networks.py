from dataclasses import replace

import numpy as np
import pytest
import torch

from semidual.core.recipe import PRESETS
from semidual.core.solver.batches import Rows, blurred
from semidual.core.solver.conjugate import conjugate, value_and_gradient
from semidual.core.solver.game import PRUNE_EVERY, Game
from semidual.core.solver.networks import Players
from semidual.core.solver.optimizer import Optimizer

RECIPES = {
    name: replace(r, map_widths=(8, 8), beta=0.1).sized(3, 100, 100) for name, r in PRESETS.items()
}
every_recipe = pytest.mark.parametrize("recipe", RECIPES.values(), ids=list(RECIPES))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@every_recipe
def test_the_potential_is_strongly_convex_whatever_its_weights(recipe):
    potential = Players(3, recipe).potential.double()
    with torch.no_grad():
        for weight in potential.parameters():
            weight.normal_()
    potential.project()
    a, b = 3 * torch.randn(2, 5000, 3, dtype=torch.double)
    slopes = value_and_gradient(potential, a)[1] - value_and_gradient(potential, b)[1]
    assert ((slopes * (a - b)).sum(1) >= recipe.beta * (a - b).square().sum(1)).all()


@every_recipe
def test_the_conjugate_meets_fenchels_equality(recipe):
    potential, y = Players(3, recipe).potential.double(), torch.randn(200, 3, dtype=torch.double)
    value, x = value_and_gradient(potential, y)
    torch.testing.assert_close(conjugate(potential, x, torch.zeros_like(y)), (x * y).sum(1) - value)


@every_recipe
def test_a_step_stays_on_its_device_and_never_reads_a_value(recipe):
    """Meta tensors hold no values, so anything that would wait for a GPU raises here."""
    game = Game(Players(3, recipe).to("meta"), recipe)
    rows = Rows(torch.empty(50, 3, device="meta"), recipe)
    for _ in range(PRUNE_EVERY):
        objective = game.step(lambda: rows.batch(0, 16, None), rows.batch(1, 16, None), 1)
    game.rehearse(blurred(rows.batch(2, 16, None), None), 1)
    states = game.minimiser.states + game.maximiser.states
    assert objective.is_meta
    assert all(tensor.is_meta for state in states for tensor in state.values())


def test_the_papers_map_has_its_published_size():
    players = Players(2, PRESETS["paper"].sized(2, 1000, 1000))
    assert sum(weight.numel() for weight in players.map.parameters()) == pytest.approx(
        5.25e6, rel=1e-3
    )


def test_adam_equals_torchs():
    ours = torch.randn(4, 3)
    theirs = ours.clone().requires_grad_()
    optimizer, reference = (
        Optimizer([ours], [0.1], (0.9, 0.999), soap=False),
        torch.optim.AdamW([theirs], 0.01, weight_decay=0.1),
    )
    for gradient in torch.randn(30, 4, 3):
        theirs.grad = gradient
        reference.step()
        optimizer.step([gradient], 0.01)
    torch.testing.assert_close(ours, theirs.detach())


def test_soap_beats_adam_on_a_rotated_ill_conditioned_problem():
    rotation = torch.linalg.qr(torch.randn(10, 10)).Q
    curvature, losses = rotation * torch.logspace(0, -4, 10) @ rotation.T, []
    for soap in (True, False):
        weight = torch.eye(10)
        optimizer = Optimizer([weight], [0], (0.7, 0.99), soap)
        for rate in np.linspace(0.02, 0, 300):
            optimizer.step([curvature @ weight], rate)
        losses.append(weight.square().sum())
    assert losses[0] < losses[1] / 10
