"""Adam, and SOAP (Vyas et al., 2024), which is Adam in the eigenbasis of Shampoo's statistics.

With G a gradient, SOAP's `left` and `right` track the eigenvectors of `rows` and `columns`, the
running sums of GGᵀ and GᵀG. Adam's `mean` and `square` are kept in that basis. Its steps are also
clipped, since a sudden gradient in a quiet direction would otherwise throw the game off.

torch has no SOAP, and its optimisers change their arguments. These functions change none.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

SAMPLE_EVERY = 2  # Steps between updates of `rows` and `columns`.
REFRESH_EVERY = 20  # Steps between updates of the bases.
EPSILON = 1e-8

Memory = dict[str, Tensor]  # A stack of `weights`, and all that the optimiser keeps about it.


def initial_memory(weights: Tensor, decay: Tensor, soap: bool) -> Memory:
    memory = {"weights": weights, "decay": decay}
    memory |= {name: torch.zeros_like(weights) for name in ("mean", "square")}
    if soap:
        count, *sides = weights.shape
        left, right = (weights.new_ones(count, side).diag_embed() for side in sides)
        memory |= {"left": left, "right": right, "rows": 0 * left, "columns": 0 * right}
        memory |= {"gradient": torch.zeros_like(weights)}
    return memory


def descend(
    memories: Sequence[Memory],
    gradients: Sequence[Tensor],
    count: Tensor,
    rate: Tensor,
    betas: tuple[float, float],
) -> list[Memory]:
    """Step number `count`, from 1. Decay is decoupled, as in AdamW."""
    # With these shares for the newest gradient, the averages need no correction for their start.
    first, second = ((1 - beta) / (1 - beta**count) for beta in betas)

    def descended(memory: Memory, gradient: Tensor) -> Memory:
        if soap := "left" in memory:
            memory = memory | {"gradient": gradient}
            gradient = memory["left"].mT.bmm(gradient).bmm(memory["right"])
        mean = memory["mean"].lerp(gradient, first)
        square = memory["square"].lerp(gradient.square(), second)
        move = mean / square.sqrt().add_(EPSILON)
        if soap:
            move = memory["left"].bmm(move.clamp_(-1, 1)).bmm(memory["right"].mT)
        move = move.addcmul_(memory["decay"], memory["weights"]).mul_(rate)
        return memory | {"weights": memory["weights"] - move, "mean": mean, "square": square}

    return [descended(*pair) for pair in zip(memories, gradients, strict=True)]


def maintained(memory: Memory, count: int, beta: float) -> Memory:
    """SOAP's work between steps, after step `count`, from 0."""
    if count % SAMPLE_EVERY == 0:
        gradient, kept = memory["gradient"], beta**SAMPLE_EVERY
        memory = memory | {
            "rows": memory["rows"].baddbmm(gradient, gradient.mT, beta=kept),
            "columns": memory["columns"].baddbmm(gradient.mT, gradient, beta=kept),
        }
    if count % REFRESH_EVERY == 0:
        memory = _refreshed(memory)
    # The first step had no basis yet, and its squares would hide every quiet direction.
    return memory if count else memory | {"square": memory["mean"].square()}


def _refreshed(memory: Memory) -> Memory:
    """One step of orthogonal iteration on each basis, carrying the moments along."""
    left, down = _iterated(memory["left"], memory["rows"])
    right, across = _iterated(memory["right"], memory["columns"])
    square = memory["square"].take_along_dim(down.mT, dim=1).take_along_dim(across, dim=2)
    mean = left.mT @ (memory["left"] @ memory["mean"] @ memory["right"].mT) @ right
    return memory | {"left": left, "right": right, "mean": mean, "square": square}


def _iterated(basis: Tensor, gram: Tensor) -> tuple[Tensor, Tensor]:
    """The next basis, and the old vector that each of its own comes from."""
    image = gram @ basis
    order = (image * basis).sum(dim=1, keepdim=True).argsort(descending=True, stable=True)
    return orthonormal(image.take_along_dim(order, dim=2)), order


def orthonormal(image: Tensor) -> Tensor:
    basis: Tensor = torch.linalg.qr(image).Q
    return basis.contiguous()
