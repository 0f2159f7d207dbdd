"""The semi-dual minimax game (Tarasov et al., 2026, equations 6 and 7):

    min over φ, max over T of    mean [⟨x, T(x)⟩ − φ(T(x))] + mean φ(y)

Here y is whichever cloud carries the potential, and x is the other one.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.linalg import vecdot

from semidual.core.recipe import Recipe
from semidual.core.solver.conjugate import value_and_gradient
from semidual.core.solver.networks import Players
from semidual.core.solver.optimizer import Optimizer

PRUNE_EVERY = 4


class Game:
    """One step at a time, with nothing in it that waits for the device."""

    def __init__(self, players: Players, recipe: Recipe) -> None:
        self.recipe, self.potential, self.map = recipe, players.potential, players.map
        # Of the potential, only the squared terms decay, since they are the first to overfit.
        self.minimiser = _optimizer(self.potential, recipe, 0.7, recipe.weight_decay or 0, "roots")
        self.maximiser = _optimizer(self.map, recipe, 0.5, (recipe.sparsity or 0) / 2)

    def step(self, draw_x: Callable[[], Tensor], y: Tensor, pace: float) -> Tensor:
        """Move φ once and T `inner_steps` times, at `pace` times their learning rates."""
        x, shared = draw_x(), self.recipe.correction
        reply = self._improve_map(x, pace, correct=True) if shared else self.map(x).detach()

        at_reply, at_y = self.potential(torch.cat([reply, y])).split([len(x), len(y)])
        objective: Tensor = (vecdot(x, reply) - at_reply).mean() + at_y.mean()
        rate = pace * self.recipe.potential_lr
        self.minimiser.step(torch.autograd.grad(objective, self.minimiser.weights), rate)
        self.potential.project()
        if self.recipe.sparsity and self.minimiser.steps % PRUNE_EVERY == 0:
            self.potential.prune(PRUNE_EVERY * rate * self.recipe.sparsity)

        for _ in range(self.recipe.inner_steps - shared):
            self._improve_map(draw_x(), pace)
        return objective.detach()

    def rehearse(self, y: Tensor, pace: float) -> None:
        """Move T alone, on an inner problem whose answer is known: y is the best reply to ∇φ(y).

        Any y will do, so T can be shown far more points than the samples have.
        """
        miss = self.map(value_and_gradient(self.potential, y)[1]) - y
        gradients = torch.autograd.grad(vecdot(miss, miss).mean() / 2, self.maximiser.weights)
        self.maximiser.step(gradients, pace * self.recipe.map_lr / 2)

    def _improve_map(self, x: Tensor, pace: float, correct: bool = False) -> Tensor:
        """Ascend mean [⟨x, T(x)⟩ − φ(T(x))], and return T's reply to x.

        The gradient in T(x) is the residual r = x − ∇φ(T(x)). As T nearly inverts ∇φ, its
        Jacobian is nearly the inverse Hessian, and T(x + r) is a Newton step towards the best
        reply. With `correct`, each point takes that step if it pays more.
        """
        output: Tensor = self.map(x)
        reply = output.detach()
        value, gradient = value_and_gradient(self.potential, reply)
        residual = x - gradient
        gradients = torch.autograd.grad(-vecdot(output, residual).mean(), self.maximiser.weights)
        if correct:
            with torch.no_grad():
                newton = self.map(x + residual)
                pays = vecdot(x, newton - reply) > self.potential(newton) - value
                reply = torch.where(pays[:, None], newton, reply)
        self.maximiser.step(gradients, pace * self.recipe.map_lr)
        return reply


def _optimizer(
    player: nn.Module, recipe: Recipe, momentum: float, decay: float, decaying: str = ""
) -> Optimizer:
    """SOAP gets little momentum, which keeps the two players from circling each other."""
    weights = dict(player.named_parameters())
    decays = [decay * name.startswith(decaying) for name in weights]
    soap = recipe.optimizer == "soap"
    betas = (momentum, 0.99) if soap else (0.9, 0.999)
    return Optimizer(list(weights.values()), decays, betas, soap)
