"""Adam, and SOAP (Vyas et al., 2024), which is Adam in the eigenbasis of Shampoo's statistics.

torch has no SOAP, and merely importing its optimiser base class takes longer than a small fit.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

SAMPLE_EVERY = 2
REFRESH_EVERY = 20


class Optimizer:
    """For parameters that are all matrices. `decays` are decoupled, as in AdamW.

    With G a gradient, SOAP's `left` and `right` track the eigenvectors of running sums of GGᵀ
    and GᵀG, and the two moments are kept in that basis. Its steps are also clipped, since a
    sudden gradient in a quiet direction would otherwise throw the game off.
    """

    def __init__(
        self, weights: list[Tensor], decays: list[float], betas: tuple[float, float], soap: bool
    ) -> None:
        self.weights, self.decays, self.betas, self.soap = weights, decays, betas, soap
        self.steps = 0
        self.states = [_initial_state(weight, soap) for weight in weights]

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], rate: float) -> None:
        self.steps += 1
        first, second = self.betas
        gradients = list(gradients)
        if self.soap:
            gradients = [self._rotated(*pair) for pair in zip(gradients, self.states, strict=True)]

        means, squares = ([state[key] for state in self.states] for key in ("mean", "square"))
        torch._foreach_lerp_(means, gradients, 1 - first)
        torch._foreach_mul_(squares, second)
        torch._foreach_addcmul_(squares, gradients, gradients, 1 - second)
        bias = math.sqrt(1 - second**self.steps)
        spreads = torch._foreach_sqrt(squares)
        torch._foreach_add_(spreads, 1e-8 * bias)
        moves = torch._foreach_div(means, spreads)

        size = bias / (1 - first**self.steps)
        for weight, decay, state, move in zip(
            self.weights, self.decays, self.states, moves, strict=True
        ):
            if self.soap:
                move = state["left"].mm(move.clamp_(-1 / size, 1 / size))
                weight.addmm_(move, state["right"].t(), beta=1 - rate * decay, alpha=-rate * size)
            else:
                weight.mul_(1 - rate * decay).sub_(move, alpha=rate * size)

    def _rotated(self, gradient: Tensor, state: dict[str, Tensor]) -> Tensor:
        if (self.steps - 1) % SAMPLE_EVERY == 0:
            memory = self.betas[1] ** SAMPLE_EVERY
            state["rows"].addmm_(gradient, gradient.t(), beta=memory)
            state["columns"].addmm_(gradient.t(), gradient, beta=memory)
        if (self.steps - 1) % REFRESH_EVERY == 0:
            _refresh(state)
        return state["left"].t().mm(gradient).mm(state["right"])


def _initial_state(weight: Tensor, soap: bool) -> dict[str, Tensor]:
    state = {"mean": torch.zeros_like(weight), "square": torch.zeros_like(weight)}
    if soap:
        for basis, gram, size in zip(
            ("left", "right"), ("rows", "columns"), weight.shape, strict=True
        ):
            state[basis] = torch.eye(size, device=weight.device)
            state[gram] = torch.zeros(size, size, device=weight.device)
    return state


def _refresh(state: dict[str, Tensor]) -> None:
    """One step of orthogonal iteration on each basis, carrying the moments along."""
    mean = state["left"] @ state["mean"] @ state["right"].T
    for axis, (basis, gram) in enumerate([("left", "rows"), ("right", "columns")]):
        image = state[gram] @ state[basis]
        order = (image * state[basis]).sum(dim=0).argsort(descending=True, stable=True)
        state["square"] = state["square"].index_select(axis, order)
        state[basis] = torch.linalg.qr(image[:, order]).Q.contiguous()
    state["mean"] = state["left"].T @ mean @ state["right"]
