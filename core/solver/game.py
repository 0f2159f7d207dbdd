"""The semi-dual minimax game (Tarasov et al., 2026, equations 6 and 7):

    min over φ, max over T of    mean [⟨x, T(x)⟩ − φ(T(x))] + mean φ(y)

y is the cloud that carries the potential, and x is the other one. A step is a pure function, with
static shapes and nothing that waits for the device.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.linalg import vecdot

from semidual.core.solver.conjugate import value_and_gradient
from semidual.core.solver.networks import Players, Weights, networks
from semidual.core.solver.optimizer import Memory, descend, initial_memory
from semidual.core.solver.settings import Architecture, Hyperparameters

PRUNE_EVERY = 4  # Steps.
ADAM_BETAS = (0.9, 0.999)
# SOAP gets little momentum, which keeps the two players from circling each other.
POTENTIAL_BETAS, AMORTISED_BETAS = (0.7, 0.99), (0.5, 0.99)
AMORTISED_DECAY = 0.5  # T's weight decay, as a share of the sparsity.
CYCLE_RATE = 0.5  # Of T's learning rate, in fine-tuning.


class Player(NamedTuple):
    weights: Weights
    memories: list[Memory]


class State(NamedTuple):
    potential: Player
    amortised: Player


class Game:
    """In each method, `count` steps have gone before, and `rate` multiplies the learning rates."""

    def __init__(self, architecture: Architecture, hyperparameters: Hyperparameters) -> None:
        self.potential, self.amortised = networks(architecture)
        self.settings, self.soap = hyperparameters, hyperparameters.optimizer == "soap"

    def start(self, players: Players) -> State:
        def player(weights: Weights) -> Player:
            return Player(weights, [initial_memory(w, self.soap) for w in weights.values()])

        return State(player(players.potential_weights), player(players.amortised_weights))

    @property
    def x_batches(self) -> int:
        """How many a step takes. With the correction, φ shares its batch with T's first step."""
        return self.settings.inner_steps + (0 if self.settings.correction else 1)

    def step(
        self, state: State, xs: Sequence[Tensor], y: Tensor, count: int, rate: float
    ) -> tuple[State, Tensor]:
        """Move φ once and T `inner_steps` times. Also returns the objective."""
        (x, *later), inner_count = xs, count * self.settings.inner_steps
        if self.settings.correction:
            state, best = self._maximise(state, x, inner_count, rate, correct=True)
            inner_count += 1
        else:
            best = self.amortised(state.amortised.weights, x)
        state, objective = self._minimise(state, x, best, y, count, rate)
        for done, batch in enumerate(later):
            state, _ = self._maximise(state, batch, inner_count + done, rate)
        return state, objective

    def cycle_step(self, state: State, y: Tensor, count: int, rate: float) -> State:
        """Move T alone, towards cycle consistency: T(∇φ(y)) = y.

        That holds for any y, so T can be shown far more points than the samples have.
        """
        _, x = value_and_gradient(partial(self.potential, state.potential.weights), y)
        weights = _tracked(state.amortised.weights)
        miss = self.amortised(weights, x) - y
        loss = vecdot(miss, miss).mean() / 2
        return self._moved_amortised(state, loss, weights, count, CYCLE_RATE * rate)

    def _minimise(
        self, state: State, x: Tensor, best: Tensor, y: Tensor, count: int, rate: float
    ) -> tuple[State, Tensor]:
        """Descend the objective in φ, with `best` for T(x)."""
        tracked = _tracked(state.potential.weights)
        at_best, at_y = self.potential(tracked, torch.cat([best, y])).split([len(x), len(y)])
        objective = (vecdot(x, best) - at_best).mean() + at_y.mean()

        rate *= self.settings.potential_lr
        # Only the squared terms decay, since they are the first to overfit.
        decays = [self.settings.weight_decay if "roots" in name else 0 for name in tracked]
        weights, memories = self._descended(
            state.potential, objective, tracked, count, rate, decays, POTENTIAL_BETAS
        )
        weights = self.potential.projected(weights)
        if self.settings.sparsity and (count + 1) % PRUNE_EVERY == 0:
            weights = self.potential.pruned(weights, PRUNE_EVERY * rate * self.settings.sparsity)
        return State(Player(weights, memories), state.amortised), objective.detach()

    def _maximise(
        self, state: State, x: Tensor, count: int, rate: float, correct: bool = False
    ) -> tuple[State, Tensor]:
        """Ascend mean [⟨x, T(x)⟩ − φ(T(x))] in T. Also returns T(x), from before the step.

        The gradient in T(x) is the residual r = x − ∇φ(T(x)). As T nearly inverts ∇φ, its
        Jacobian is nearly the inverse Hessian, and T(x + r) is a Newton step towards the true
        maximiser. With `correct`, each point takes that step if it pays more.
        """
        potential = partial(self.potential, state.potential.weights)
        weights = _tracked(state.amortised.weights)
        output = self.amortised(weights, x)
        best = output.detach()
        value, gradient = value_and_gradient(potential, best)
        residual = x - gradient
        if correct:
            newton = self.amortised(state.amortised.weights, x + residual)
            pays = vecdot(x, newton - best) > potential(newton) - value
            best = torch.where(pays[:, None], newton, best)
        loss = -vecdot(output, residual).mean()
        return self._moved_amortised(state, loss, weights, count, rate), best

    def _moved_amortised(
        self, state: State, loss: Tensor, tracked: Weights, count: int, rate: float
    ) -> State:
        rate *= self.settings.map_lr
        decays = [AMORTISED_DECAY * self.settings.sparsity] * len(tracked)
        moved = self._descended(
            state.amortised, loss, tracked, count, rate, decays, AMORTISED_BETAS
        )
        return State(state.potential, moved)

    def _descended(
        self,
        player: Player,
        loss: Tensor,
        tracked: Weights,
        count: int,
        rate: float,
        decays: Sequence[float],
        soap_betas: tuple[float, float],
    ) -> Player:
        weights, memories = descend(
            list(player.weights.values()),
            player.memories,
            torch.autograd.grad(loss, list(tracked.values())),
            count=count,
            rate=rate,
            decays=decays,
            betas=soap_betas if self.soap else ADAM_BETAS,
        )
        return Player(dict(zip(tracked, weights, strict=True)), memories)


def _tracked(weights: Weights) -> Weights:
    """The same numbers, as leaves that autograd follows."""
    return {name: weight.detach().requires_grad_() for name, weight in weights.items()}
