"""The convex conjugate φ*(x) = max over y of ⟨x, y⟩ − φ(y), solved for each point."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.linalg import vecdot

MEMORY = 6


@torch.enable_grad()
def value_and_gradient(function: Callable[[Tensor], Tensor], x: Tensor) -> tuple[Tensor, Tensor]:
    """f(x) and ∇f(x) for each row, detached from any graph."""
    x = x.detach().requires_grad_()
    value = function(x)
    return value.detach(), torch.autograd.grad(value.sum(), x)[0]


def conjugate(
    potential: Callable[[Tensor], Tensor],
    x: Tensor,
    start: Tensor,
    iterations: int = 500,
    tolerance: float = 1e-6,
) -> Tensor:
    """φ*(x) for each row, by one L-BFGS per point. It is never below the value at `start`.

    A point is done once |∇φ(y) − x| < tolerance. A step that does not help is shortened on the
    next iteration, so that every iteration costs one pass through the potential.
    """

    def cost(y: Tensor) -> Tensor:
        return potential(y) - (x * y).sum(dim=1)

    y = start.detach()
    value, gradient = value_and_gradient(cost, y)
    moves, changes = x.new_zeros(2, MEMORY, *x.shape)
    length, result = torch.ones_like(value), -value
    pending = torch.arange(len(x), device=x.device)
    for _ in range(iterations):
        move = -length[:, None] * _inverse_hessian_times(gradient, moves, changes)
        new_value, new_gradient = value_and_gradient(cost, y + move)
        better = new_value < value + 1e-4 * vecdot(gradient, move)
        moves[:, better] = torch.cat([moves[1:], move[None]])[:, better]
        changes[:, better] = torch.cat([changes[1:], (new_gradient - gradient)[None]])[:, better]
        y, value = (y + move).where(better[:, None], y), new_value.where(better, value)
        gradient = new_gradient.where(better[:, None], gradient)
        length = torch.where(better, (4 * length).clamp(max=1), length / 4)
        result[pending] = -value

        go_on = (gradient.norm(dim=1) > tolerance) & (length > 1e-10)
        if not go_on.any():
            break
        x, y, value, gradient = x[go_on], y[go_on], value[go_on], gradient[go_on]
        length, pending = length[go_on], pending[go_on]
        moves, changes = moves[:, go_on], changes[:, go_on]
    return result


def _inverse_hessian_times(vector: Tensor, moves: Tensor, changes: Tensor) -> Tensor:
    """The two-loop recursion, row by row. Unused slots of the memory are zero and drop out."""
    curvatures = vecdot(moves, changes)[..., None]
    inverses = torch.where(curvatures > 1e-30, 1 / curvatures, 0)
    weights = {}
    for k in reversed(range(MEMORY)):
        weights[k] = inverses[k] * vecdot(moves[k], vector)[:, None]
        vector = vector - weights[k] * changes[k]
    scale = curvatures[-1] / changes[-1].square().sum(dim=1, keepdim=True)
    vector = vector * torch.where(inverses[-1] > 0, scale, 1)
    for k in range(MEMORY):
        vector = vector + moves[k] * (
            weights[k] - inverses[k] * vecdot(changes[k], vector)[:, None]
        )
    return vector
