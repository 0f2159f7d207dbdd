"""Adam, and SOAP (Vyas et al., 2024), which is Adam in the eigenbasis of Shampoo's statistics.

With G a gradient, SOAP's `left` and `right` track the eigenvectors of `rows` and `columns`, the
running sums of GGᵀ and GᵀG. Adam's `mean` and `square` are kept in that basis. Its steps are also
clipped, since a sudden gradient in a quiet direction would otherwise throw the game off.

torch has no SOAP, and its optimisers change their arguments. These functions change none.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

SAMPLE_EVERY = 2  # Steps between updates of `rows` and `columns`.
REFRESH_EVERY = 20  # Steps between updates of the bases.
EPSILON = 1e-8

Memory = dict[str, Tensor]  # What the optimiser keeps about one matrix.


def initial_memory(weight: Tensor, soap: bool) -> Memory:
    memory = {"mean": torch.zeros_like(weight), "square": torch.zeros_like(weight)}
    if soap:
        left, right = (torch.eye(n, dtype=weight.dtype, device=weight.device) for n in weight.shape)
        memory |= {"left": left, "right": right, "rows": 0 * left, "columns": 0 * right}
    return memory


def descend(
    weights: Sequence[Tensor],
    memories: Sequence[Memory],
    gradients: Sequence[Tensor],
    *,
    count: int,
    rate: float,
    decays: Sequence[float],
    betas: tuple[float, float],
) -> tuple[list[Tensor], list[Memory]]:
    """The weights and memories after step `count`, from 0. Decay is decoupled, as in AdamW."""
    first, second = betas
    soap = "left" in memories[0]
    if soap:
        pairs = zip(memories, gradients, strict=True)
        memories = [_observed(memory, gradient, count, second) for memory, gradient in pairs]
        pairs = zip(memories, gradients, strict=True)
        gradients = [memory["left"].t().mm(g).mm(memory["right"]) for memory, g in pairs]

    means = torch._foreach_lerp([m["mean"] for m in memories], list(gradients), 1 - first)
    squares = torch._foreach_mul([m["square"] for m in memories], second)
    torch._foreach_addcmul_(squares, list(gradients), list(gradients), 1 - second)
    bias = math.sqrt(1 - second ** (count + 1))
    spreads = torch._foreach_sqrt(squares)
    torch._foreach_add_(spreads, EPSILON * bias)
    moves = torch._foreach_div(means, spreads)

    size = bias / (1 - first ** (count + 1))
    moved = []
    for weight, decay, memory, move in zip(weights, decays, memories, moves, strict=True):
        kept = 1 - rate * decay
        if soap:
            move = memory["left"].mm(move.clamp_(-1 / size, 1 / size))
            moved.append(weight.addmm(move, memory["right"].t(), beta=kept, alpha=-rate * size))
        else:
            moved.append((weight * kept).sub_(move, alpha=rate * size))
    return moved, [
        memory | {"mean": mean, "square": square}
        for memory, mean, square in zip(memories, means, squares, strict=True)
    ]


def _observed(memory: Memory, gradient: Tensor, count: int, beta: float) -> Memory:
    if count % SAMPLE_EVERY == 0:
        memory = memory | {
            "rows": memory["rows"].addmm(gradient, gradient.t(), beta=beta**SAMPLE_EVERY),
            "columns": memory["columns"].addmm(gradient.t(), gradient, beta=beta**SAMPLE_EVERY),
        }
    return _refreshed(memory) if count % REFRESH_EVERY == 0 else memory


def _refreshed(memory: Memory) -> Memory:
    """One step of orthogonal iteration on each basis, carrying the moments along."""
    new = dict(memory)
    for axis, (basis, gram) in enumerate([("left", "rows"), ("right", "columns")]):
        image = memory[gram] @ memory[basis]
        order = (image * memory[basis]).sum(dim=0).argsort(descending=True, stable=True)
        new["square"] = new["square"].index_select(axis, order)
        new[basis] = torch.linalg.qr(image[:, order]).Q.contiguous()
    mean = memory["left"] @ memory["mean"] @ memory["right"].T
    return new | {"mean": new["left"].T @ mean @ new["right"]}
