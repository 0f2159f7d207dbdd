"""Lower estimates of the Rademacher complexities in Theorem 4.2.

    R(G) = E sup over g in G of (1 / N) Σ σₙ g(xₙ),    with independent signs σₙ = ±1

The supremum is approached by projected gradient ascent, so the estimate is from below. Every
weight matrix of the classes has a Frobenius norm of at most one.
"""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.linalg import vecdot
from torch.nn.functional import celu, relu

from semidual.core.measure.measure import Measure

WIDTH = 8
BETA = 1e-4
STEPS = 60

Network = Callable[[Sequence[Tensor], Tensor], Tensor]
Shapes = Sequence[tuple[int, int]]


def rademacher(
    network: Network, shapes: Shapes, measure: Measure, seed: int, draws: int = 16
) -> float:
    """For the class of `network(weights, points)`. The draws of signs run side by side."""
    rng = torch.Generator().manual_seed(seed)
    points, shares = (torch.tensor(a).float() for a in (measure.points, measure.probabilities))
    signs = shares * (2 * torch.randint(2, (draws, len(points)), generator=rng) - 1)
    weights = [torch.randn(draws, *shape, generator=rng).requires_grad_() for shape in shapes]
    best = torch.full((draws,), -torch.inf)
    for step in range(STEPS):
        with torch.no_grad():
            for weight in weights:
                weight /= _norm(weight).clamp(min=1)
        value = torch.zeros(draws)
        for part, part_signs in zip(points.split(2048), signs.split(2048, dim=1), strict=True):
            share = (part_signs * network(weights, part)).sum(dim=1)
            share.sum().backward()
            value += share.detach()
        best = torch.maximum(best, value)
        with torch.no_grad():
            for weight in weights:
                assert weight.grad is not None
                weight += 0.5 * (1 - step / STEPS) * weight.grad / (_norm(weight.grad) + 1e-20)
                weight.grad = None
    return best.mean().item()


def complexities(source: Measure, target: Measure, seed: int) -> dict[str, float]:
    """R(H) on the source and R(F) on the target, with both centred and on one common scale."""
    scale = math.sqrt((source.variances + target.variances).sum() / 2) or 1
    x, y = (Measure((m.points - m.mean) / scale, m.weights) for m in (source, target))
    dim = x.dim
    of_potential = [(dim + 1, WIDTH), (dim + 1, WIDTH), (WIDTH, WIDTH), (WIDTH, 1)]
    of_map = [(dim + 1, WIDTH), (WIDTH, dim)]
    return {
        "H": rademacher(_payoff, of_potential + of_map, x, seed),
        "F": rademacher(_potential, of_potential, y, seed),
    }


def _potential(weights: Sequence[Tensor], y: Tensor) -> Tensor:
    """Proposition 4.4's class F: a CELU input-convex network with linear skips."""
    first, skip, mixing, readout = weights
    z = celu(celu(_affine(y, first)) @ mixing.abs() + _affine(y, skip))
    convex: Tensor = (z @ readout.abs())[..., 0]
    return convex + BETA / 2 * y.square().sum(dim=-1)


def _payoff(weights: Sequence[Tensor], x: Tensor) -> Tensor:
    """The class H of ⟨x, T(x)⟩ − φ(T(x)), with T a ReLU network as in Remark 4.5."""
    *potential, hidden, output = weights
    moved = relu(_affine(x, hidden)) @ output
    payoff: Tensor = vecdot(x, moved) - _potential(potential, moved)
    return payoff


def _affine(x: Tensor, weight: Tensor) -> Tensor:
    return x @ weight[:, :-1] + weight[:, -1:]


def _norm(weight: Tensor) -> Tensor:
    norm: Tensor = torch.linalg.matrix_norm(weight, keepdim=True)
    return norm
