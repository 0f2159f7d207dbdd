"""The Mix3toMix10 pairs of Korotin et al., "Do Neural Optimal Transport Solvers Work?" (2021)."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import celu

from semidual.core.arrays import Array
from semidual.core.problems.pairs import Pair
from semidual.core.problems.weights import weight_files


class Mixture:
    """The source: three Gaussians of equal weight, with total variance about D."""

    def __init__(self, dim: int) -> None:
        state = np.random.RandomState(0)  # The published pairs depend on this exact stream.
        centres = np.stack([state.choice(3, 3, replace=False) - 1 for _ in range(dim)], axis=1)
        matrices = state.normal(size=(3, dim, dim))
        matrices /= np.linalg.norm(matrices, axis=2, keepdims=True)
        scale = np.sqrt(np.mean(centres**2) + 0.16)
        self.centres, self.matrices = centres / scale, matrices / scale

    def __call__(self, n: int, rng: Generator) -> Array:
        component = rng.integers(3, size=n)
        x = 0.4 * rng.standard_normal((n, self.centres.shape[1]))
        for k in range(3):
            x[component == k] = x[component == k] @ self.matrices[k].T + self.centres[k]
        return x


class Gradient:
    """∇(ψ₁ + ψ₂), for the two published convex potentials of one dimension."""

    def __init__(self, dim: int, folder: Path | None) -> None:
        self.potentials = [
            torch.load(path, weights_only=True, map_location="cpu")
            for path in weight_files(dim, folder)
        ]

    @torch.enable_grad()
    def __call__(self, points: Array) -> Array:
        parts = []
        for x in torch.tensor(points, dtype=torch.float32).split(4096):
            x = x.requires_grad_()
            total = torch.stack([_potential(weights, x) for weights in self.potentials]).sum()
            parts.append(torch.autograd.grad(total, x)[0])
        return torch.cat(parts).double().numpy()


def _potential(weights: dict[str, Tensor], x: Tensor) -> Tensor:
    def quadratic(i: int) -> Tensor:
        root, linear, bias = (
            weights[f"quadratic_layers.{i}.{key}"]
            for key in ("quadratic_decomposed", "weight", "bias")
        )
        return (x @ root[:, 0]).square() + x @ linear.T + bias

    z = quadratic(0)
    for i in (1, 2):
        z = celu(z @ weights[f"convex_layers.{i - 1}.weight"].T + quadratic(i))
    return z @ weights["final_layer.weight"][0] + 0.005 * x.square().sum(dim=1)


def mix3to10(dim: int, folder: Path | None = None) -> Pair:
    """The published pair, with the target scaled to mean zero and total variance D."""
    source, gradient = Mixture(dim), Gradient(dim, folder)
    image = gradient(
        source(16_384, np.random.default_rng(np.random.SeedSequence(0, spawn_key=(2,))))
    )
    mean, scale = image.mean(axis=0), np.sqrt(dim / image.var(axis=0).sum())
    return Pair.pushforward(source, lambda x: scale * (gradient(x) - mean))
