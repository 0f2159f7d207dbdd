"""The semi-dual minimax game (Tarasov et al., 2026, equations 6 and 7):

    min over φ, max over T of    mean [⟨x, T(x)⟩ − φ(T(x))] + mean φ(y)

y is the cloud that carries the potential, and x is the other one. A step is a pure function of
tensors that always does the same operations, so it can be recorded once and replayed.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor
from torch.linalg import vecdot

from semidual.core.solver.conjugate import value_and_gradient
from semidual.core.solver.networks import Function, Players, Weights, networks
from semidual.core.solver.optimizer import Memory, descend, initial_memory, maintained
from semidual.core.solver.settings import Hyperparameters
from semidual.core.solver.stacks import Layout

PRUNE_EVERY = 4  # Steps.
ADAM_BETAS = (0.9, 0.999)
# SOAP gets little momentum, which keeps the two players from circling each other.
POTENTIAL_BETAS, AMORTISED_BETAS = (0.7, 0.99), (0.5, 0.99)
AMORTISED_DECAY = 0.5  # T's weight decay, as a share of the sparsity.
CYCLE_RATE = 0.5  # Of T's learning rate, in fine-tuning.


class Player(NamedTuple):
    memories: list[Memory]
    learning_rate: Tensor
    steps: Tensor  # So far.


class State(NamedTuple):
    potential: Player
    amortised: Player

    def leaves(self) -> list[Tensor]:
        """As torch's `tree_leaves` gives them, in a tenth of the time."""
        return [
            leaf
            for memories, *numbers in self
            for leaf in chain(*(memory.values() for memory in memories), numbers)
        ]

    def with_leaves(self, leaves: Sequence[Tensor]) -> "State":
        new = iter(leaves)

        def player(old: Player) -> Player:
            memories = [{name: next(new) for name in memory} for memory in old.memories]
            return Player(memories, next(new), next(new))

        return State(*map(player, self))


Arguments = tuple[State, Sequence[Tensor], Tensor]
Step = Callable[[State, Sequence[Tensor], Tensor], tuple[State, Tensor]]
"""From a state, batches and what multiplies the learning rates, to the next state and a loss."""


class Game:
    """The rules for players like these. Their rates and penalties belong to the state."""

    def __init__(self, players: Players, settings: Hyperparameters) -> None:
        self.soap = settings.optimizer == "soap"
        self.inner_steps, self.correction = settings.inner_steps, settings.correction
        self.potential, self.amortised = networks(players.architecture)
        self.potential_layout = Layout.of(players.potential_weights)
        self.amortised_layout = Layout.of(players.amortised_weights)

    def __repr__(self) -> str:
        """Games that read alike take the same step."""
        return f"Game({vars(self)})"

    @property
    def x_batches(self) -> int:
        """How many a step takes. With the correction, φ shares its batch with T's first step."""
        return self.inner_steps + (0 if self.correction else 1)

    def step(self, state: State, batches: Sequence[Tensor], rate: Tensor) -> tuple[State, Tensor]:
        """Move φ once and T `inner_steps` times, on batches of x and then one of y."""
        (x, *later, y), (phi, t) = batches, state
        tracked = _tracked(self.potential_layout, phi)
        potential = self.potential.given(tracked)
        if self.correction:
            t, best = self._maximise(t, potential, x, rate, correct=True)
        else:
            best = self.amortised.given(_weights(self.amortised_layout, t))(x)

        at_best, at_y = potential(torch.cat([best, y])).split([len(x), len(y)])
        objective = (vecdot(x, best) - at_best + at_y).mean()
        phi = self._moved(phi, self.potential_layout, tracked, objective, rate, POTENTIAL_BETAS)
        if self.potential.constrained:
            phi = self._changed(phi, self.potential.projected)

        for batch in later:
            potential = self.potential.given(_weights(self.potential_layout, phi))
            t, _ = self._maximise(t, potential, batch, rate)
        return State(phi, t), objective.detach()

    def cycle_step(
        self, state: State, batches: Sequence[Tensor], rate: Tensor
    ) -> tuple[State, Tensor]:
        """Move T alone, towards cycle consistency: T(∇φ(y)) = y.

        That holds for any y, so T can be shown far more points than the samples have.
        """
        (y,), (phi, t) = batches, state
        _, x = value_and_gradient(self.potential.given(_weights(self.potential_layout, phi)), y)
        tracked = _tracked(self.amortised_layout, t)
        miss = self.amortised.given(tracked)(x) - y
        loss = vecdot(miss, miss).mean() / 2
        t = self._moved(t, self.amortised_layout, tracked, loss, CYCLE_RATE * rate, AMORTISED_BETAS)
        return State(phi, t), loss.detach()

    def _maximise(
        self, t: Player, potential: Function, x: Tensor, rate: Tensor, correct: bool = False
    ) -> tuple[Player, Tensor]:
        """Ascend mean [⟨x, T(x)⟩ − φ(T(x))] in T. Also returns T(x), from before the step.

        The gradient in T(x) is the residual r = x − ∇φ(T(x)). As T nearly inverts ∇φ, its
        Jacobian is nearly the inverse Hessian, and T(x + r) is a Newton step towards the true
        maximiser. With `correct`, each point takes that step if it pays more.
        """
        tracked = _tracked(self.amortised_layout, t)
        amortised = self.amortised.given(tracked)
        output = amortised(x)
        best = output.detach()
        value, gradient = value_and_gradient(potential, best)
        residual = x - gradient
        if correct:
            with torch.no_grad():
                newton = amortised(x + residual)
                pays = vecdot(x, newton - best) > potential(newton) - value
            best = torch.where(pays[:, None], newton, best)
        loss = -vecdot(output, residual).mean()
        return self._moved(t, self.amortised_layout, tracked, loss, rate, AMORTISED_BETAS), best

    def _moved(
        self,
        player: Player,
        layout: Layout,
        tracked: Weights,
        loss: Tensor,
        rate: Tensor,
        soap_betas: tuple[float, float],
    ) -> Player:
        gradients = dict(zip(tracked, torch.autograd.grad(loss, [*tracked.values()]), strict=True))
        count, betas = player.steps + 1, soap_betas if self.soap else ADAM_BETAS
        rate = rate * player.learning_rate
        memories = descend(player.memories, layout.stacked(gradients), count, rate, betas)
        return Player(memories, player.learning_rate, count)

    def between_steps(
        self, state: State, settings: Hyperparameters, count: int, rate: float
    ) -> State:
        """The work that only some steps need, after step `count`."""
        phi, t = state
        if settings.sparsity and (count + 1) % PRUNE_EVERY == 0:
            amount = PRUNE_EVERY * rate * settings.potential_lr * settings.sparsity
            phi = self._changed(phi, lambda weights: self.potential.pruned(weights, amount))
        phi = self._maintained(phi, count, POTENTIAL_BETAS)
        return State(phi, self._maintained(t, count, AMORTISED_BETAS))

    def between_cycle_steps(
        self, state: State, settings: Hyperparameters, count: int, rate: float
    ) -> State:
        return State(state.potential, self._maintained(state.amortised, count, AMORTISED_BETAS))

    def _maintained(self, player: Player, count: int, betas: tuple[float, float]) -> Player:
        if not self.soap:
            return player
        return player._replace(memories=[maintained(m, count, betas[1]) for m in player.memories])

    def _changed(self, phi: Player, change: Callable[[Weights], Weights]) -> Player:
        stacks = self.potential_layout.stacked(change(_weights(self.potential_layout, phi)))
        pairs = zip(phi.memories, stacks, strict=True)
        return phi._replace(memories=[memory | {"weights": stack} for memory, stack in pairs])

    def start(self, players: Players, settings: Hyperparameters) -> State:
        def player(weights: Weights, rate: float, decays: Mapping[str, float]) -> Player:
            layout, like = Layout.of(weights), next(iter(weights.values()))
            pairs = zip(layout.stacked(weights), layout.spread(decays, like), strict=True)
            memories = [initial_memory(stack, decay, self.soap) for stack, decay in pairs]
            return Player(memories, like.new_full((), rate), like.new_zeros(()))

        phi, t = players.potential_weights, players.amortised_weights
        # Only φ's squared terms decay, since they are the first to overfit.
        of_phi = {name: settings.weight_decay if "roots" in name else 0 for name in phi}
        of_t = dict.fromkeys(t, AMORTISED_DECAY * settings.sparsity)
        return State(player(phi, settings.potential_lr, of_phi), player(t, settings.map_lr, of_t))

    def weights(self, state: State) -> tuple[Weights, Weights]:
        def own(layout: Layout, player: Player) -> Weights:
            return {name: view.clone() for name, view in _weights(layout, player).items()}

        phi, t = state
        return own(self.potential_layout, phi), own(self.amortised_layout, t)


def _weights(layout: Layout, player: Player) -> Weights:
    return layout.unstacked([memory["weights"] for memory in player.memories])


def _tracked(layout: Layout, player: Player) -> Weights:
    """Its weights, as leaves that autograd follows."""
    return {name: view.requires_grad_() for name, view in _weights(layout, player).items()}
