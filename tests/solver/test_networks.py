from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._pytree import tree_leaves

from semidual.core.solver.batches import Batches, cycling
from semidual.core.solver.conjugate import conjugate, value_and_gradient
from semidual.core.solver.game import PRUNE_EVERY, Game
from semidual.core.solver.networks import Players, networks
from semidual.core.solver.optimizer import descend, initial_memory, maintained
from semidual.core.solver.settings import PRESETS
from semidual.core.solver.sizing import size

SIZINGS = {
    name: size(replace(request, map_widths=(8, 8), beta=0.1), 3, 100, 100)
    for name, request in PRESETS.items()
}
BETAS = 0.7, 0.99
every_preset = pytest.mark.parametrize("sizing", SIZINGS.values(), ids=list(SIZINGS))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@every_preset
def test_the_potential_is_strongly_convex_whatever_its_weights(sizing):
    players = Players.initial(sizing.architecture, 3).to(torch.float64)
    weights = {name: torch.randn_like(w) for name, w in players.potential_weights.items()}
    players = replace(
        players, potential_weights=networks(sizing.architecture)[0].projected(weights)
    )
    a, b = 3 * torch.randn(2, 5000, 3, dtype=torch.double)
    slopes = players.gradient(a) - players.gradient(b)
    assert ((slopes * (a - b)).sum(1) >= sizing.architecture.beta * (a - b).square().sum(1)).all()


@every_preset
def test_the_conjugate_meets_fenchels_equality(sizing):
    potential = Players.initial(sizing.architecture, 3).to(torch.float64).potential
    y = torch.randn(200, 3, dtype=torch.double)
    value, x = value_and_gradient(potential, y)
    torch.testing.assert_close(conjugate(potential, x, torch.zeros_like(y)), (x * y).sum(1) - value)


def started(sizing, device="cpu"):
    players = Players.initial(sizing.architecture, 3).to(device)
    game = Game(players, sizing.hyperparameters)
    return game, game.start(players, sizing.hyperparameters)


@every_preset
def test_a_step_stays_on_its_device_and_never_reads_a_value(sizing):
    """Meta tensors hold no values, so anything that would wait for a GPU raises here."""
    game, state = started(sizing, "meta")
    batch, rate = torch.empty(16, 3, device="meta"), torch.empty((), device="meta")
    state, objective = game.step(state, [batch] * (game.x_batches + 1), rate)
    state, _ = game.cycle_step(state, [batch], rate)
    assert all(tensor.is_meta for tensor in tree_leaves((state, objective)))


@every_preset
@pytest.mark.parametrize("count", [0, PRUNE_EVERY - 1])
def test_a_step_is_a_pure_function(sizing, count):
    game, state = started(sizing)
    arguments = state, list(torch.randn(game.x_batches + 1, 16, 3)), torch.tensor(1.0)
    before = deepcopy(arguments)
    first, again = (game.step(*arguments)[0] for _ in range(2))
    game.between_steps(first, sizing.hyperparameters, count, 1)
    torch.testing.assert_close((arguments, first), (before, again), rtol=0, atol=0)
    assert not torch.equal(game.weights(first)[0]["roots_0"], game.weights(state)[0]["roots_0"])


@pytest.mark.parametrize("stratify", [False, True])
def test_rows_are_drawn_as_often_as_their_weights_say(rng, stratify):
    def counts(weights, passes):
        stream = cycling(np.arange(50, dtype=np.float32)[:, None], weights, stratify, smoothing=0)
        batches = Batches(stream, 1, 0, "cpu")
        return np.bincount(torch.cat([batches(k, 25)[:, 0] for k in range(2 * passes)]).long())

    assert counts(np.ones(50), 1).tolist() == [1] * 50
    weights = rng.lognormal(size=50)
    np.testing.assert_allclose(counts(weights, 400), 400 * weights / weights.mean(), atol=4)


def test_the_papers_map_has_its_published_size():
    players = Players.initial(size(PRESETS["paper"], 2, 1000, 1000).architecture, 2)
    count = sum(weight.numel() for weight in players.amortised_weights.values())
    assert count == pytest.approx(5.25e6, rel=1e-3)


def optimised(weight, gradient, rates, soap, decay, betas):
    memory = initial_memory(weight[None], torch.tensor(decay), soap)
    for count, rate in enumerate(rates):
        slope = gradient(memory["weights"][0])[None]
        (memory,) = descend([memory], [slope], torch.tensor(count + 1.0), rate, betas)
        memory = maintained(memory, count, betas[1]) if soap else memory
    return memory["weights"][0]


def test_adam_equals_torchs():
    start = torch.randn(4, 3)
    theirs = start.clone().requires_grad_()
    reference = torch.optim.AdamW([theirs], 0.01, weight_decay=0.1)
    for _ in range(30):
        theirs.grad = theirs.detach().cos()
        reference.step()
    ours = optimised(start, torch.cos, [0.01] * 30, False, 0.1, (0.9, 0.999))
    torch.testing.assert_close(ours, theirs.detach())


def test_padding_changes_no_step_of_soap():
    start, goal = torch.randn(2, 4, 4, dtype=torch.double)
    alone, padded = (
        optimised(
            pad(start), lambda w, pad=pad: (w - pad(goal)) ** 3, [0.05] * 50, True, 0.1, BETAS
        )
        for pad in (torch.nn.Identity(), torch.nn.ZeroPad2d((0, 3, 0, 2)))
    )
    torch.testing.assert_close(padded[:4, :4], alone)


def test_soap_beats_adam_on_a_rotated_ill_conditioned_problem():
    rotation = torch.linalg.qr(torch.randn(10, 10)).Q
    curvature = rotation * torch.logspace(0, -4, 10) @ rotation.T
    soap, adam = (
        optimised(torch.eye(10), curvature.mm, np.linspace(0.02, 0, 300), soap, 0, BETAS)
        for soap in (True, False)
    )
    assert soap.square().sum() < adam.square().sum() / 10
