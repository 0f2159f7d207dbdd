"""The two players: a β-strongly convex potential φ, and a free map T."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.linalg import vecdot
from torch.nn.functional import celu, relu, silu, softplus

from semidual.core.recipe import Recipe


class Potential(nn.Module):
    """φ(y) = convex(y) + β|y|² / 2, from a batch of points to a batch of numbers."""

    def __init__(self, beta: float) -> None:
        super().__init__()
        self.beta = beta

    def forward(self, y: Tensor) -> Tensor:
        return self.convex(y) + self.beta / 2 * (y * y).sum(dim=1)

    def convex(self, y: Tensor) -> Tensor:
        raise NotImplementedError

    def project(self) -> None:
        """Restore convexity after an optimiser's step, where the step can break it."""

    def prune(self, amount: float) -> None:
        """Pull each unit towards zero, where the network has units that can be spared."""


class MaxoutPotential(Potential):
    """An input-convex network whose units are smooth maxima of two convex functions.

        z₀ = smax(yW₀ + (yQ₀)², 0)
        zᵢ = smax(zᵢ₋₁Uᵢ + yWᵢ + (yQᵢ)², zᵢ₋₁U′ᵢ + yW′ᵢ)
        convex(y) = z w + |yA|² / 2

    U, U′ and w are positive. A map that tears a cloud apart is the gradient of a maximum of
    smooth pieces, which these units express directly. y carries a last coordinate of one, so
    that every parameter is a matrix with its bias inside.
    """

    def __init__(self, dim: int, recipe: Recipe, rng: torch.Generator) -> None:
        super().__init__(recipe.beta)
        widths = recipe.potential_widths
        # The gain lets the positive weights learn faster than the rest, and so become sparse.
        self.sharpness, self.gain = recipe.sharpness, max(4, math.sqrt(dim))
        unit = 1 / math.sqrt(dim + 1)
        outputs = [widths[0], *(2 * width for width in widths[1:])]
        self.linear = nn.ParameterList(
            _normal(dim + 1, size, math.sqrt(self.sharpness / 4) * unit, rng) for size in outputs
        )
        self.roots = nn.ParameterList(_normal(dim + 1, size, 0.2 * unit, rng) for size in widths)
        self.mixing = nn.ParameterList(
            _normal(a, 2 * b, 0.3 / self.gain, rng) for a, b in pairwise(widths)
        )
        self.readout = _normal(widths[-1], 1, 0.1 / self.gain, rng, mean=-1 / self.gain)
        self.quadratic = nn.Parameter(0.6 * torch.eye(dim + 1, dim))

    def convex(self, y: Tensor) -> Tensor:
        height, y = 2 * math.sqrt(y.shape[1]), _with_one(y)
        (linear, root), *layers = zip(self.linear, self.roots, strict=True)
        z = softplus(torch.addcmul(y @ linear, q := y @ root, q), self.sharpness)
        for (linear, root), mixing in zip(layers, self.mixing, strict=True):
            a, b = torch.addmm(
                y @ linear, z, softplus(mixing, self.gain), alpha=self.gain / len(mixing)
            ).chunk(2, 1)
            z = b + softplus(torch.addcmul(a - b, q := y @ root, q), self.sharpness)
        readout = softplus(self.readout[:, 0], self.gain) * (height * self.gain / len(self.readout))
        return torch.addmv(vecdot(q := y @ self.quadratic, q), z, readout, beta=0.5)

    @torch.no_grad()
    def prune(self, amount: float) -> None:
        """The proximal step of amount × Σ log(1 + |w|), over each unit's weights w on y.

        A unit that fits only sampling noise goes to zero, and a long, sharp one is hardly biased.
        """
        for matrix in (*self.linear, *self.roots):
            lengths = matrix[:-1].square().sum(dim=0).sqrt_()
            matrix[:-1].mul_((1 - amount / lengths.addcmul_(lengths, lengths)).clamp_(min=0.1))


class SkipMap(nn.Module):
    """T(x) = x + a linear term + a SiLU network. It starts as the identity."""

    def __init__(self, dim: int, widths: Sequence[int], rng: torch.Generator) -> None:
        super().__init__()
        self.layers = nn.ParameterList(
            _normal(a + 1, b, 1.4 / math.sqrt(a + 1), rng) for a, b in pairwise([dim, *widths])
        )
        self.readout = nn.Parameter(torch.zeros(widths[-1] + dim + 1, dim))

    def forward(self, x: Tensor) -> Tensor:
        z, one = x, x.new_ones(len(x), 1)
        for layer in self.layers:
            z = silu(torch.cat([z, one], dim=1).mm(layer))
        return torch.addmm(x, torch.cat([z, x, one], dim=1), self.readout, alpha=0.5)


class PaperPotential(Potential):
    """Appendix D: z₀ = q₀(y) and zᵢ = celu(zᵢ₋₁Uᵢ + qᵢ(y)), with qᵢ(y) = (yQᵢ)² + yWᵢ + bᵢ."""

    def __init__(self, dim: int, recipe: Recipe, rng: torch.Generator) -> None:
        super().__init__(recipe.beta)
        widths = recipe.potential_widths
        self.linear = nn.ParameterList(_normal(dim + 1, size, 0.1, rng) for size in widths)
        self.roots = nn.ParameterList(_normal(dim, size, 0.1, rng) for size in widths)
        self.mixing = nn.ParameterList(_normal(a, b, 0.1, rng) for a, b in pairwise([*widths, 1]))
        self.project()

    def convex(self, y: Tensor) -> Tensor:
        z, *skips = (
            (y @ root).square() + _with_one(y) @ linear
            for root, linear in zip(self.roots, self.linear, strict=True)
        )
        *hidden, readout = self.mixing
        for mixing, skip in zip(hidden, skips, strict=True):
            z = celu(z @ mixing + skip)
        value: Tensor = z @ readout[:, 0]
        return value

    @torch.no_grad()
    def project(self) -> None:
        for mixing in self.mixing:
            mixing.clamp_(min=0)


class PaperMap(nn.Module):
    """Appendix D: a plain ReLU network, initialised like torch's linear layers."""

    def __init__(self, dim: int, widths: Sequence[int], rng: torch.Generator) -> None:
        super().__init__()
        self.layers = nn.ParameterList(
            nn.Parameter(torch.empty(a + 1, b).uniform_(-1, 1, generator=rng) / math.sqrt(a))
            for a, b in pairwise([dim, *widths, dim])
        )

    def forward(self, x: Tensor) -> Tensor:
        for index, layer in enumerate(self.layers):
            x = _with_one(relu(x) if index else x) @ layer
        return x


class Players(nn.Module):
    """A potential and its free map, as a recipe describes them."""

    def __init__(self, dim: int, recipe: Recipe, seed: int = 0) -> None:
        super().__init__()
        rng = torch.Generator().manual_seed(seed)
        paper = recipe.networks == "paper"
        potential, free = (PaperPotential, PaperMap) if paper else (MaxoutPotential, SkipMap)
        self.potential: Potential = potential(dim, recipe, rng)
        self.map: nn.Module = free(dim, recipe.map_widths, rng)


def _normal(
    rows: int, columns: int, spread: float, rng: torch.Generator, mean: float = 0
) -> nn.Parameter:
    return nn.Parameter(mean + spread * torch.randn(rows, columns, generator=rng))


def _with_one(x: Tensor) -> Tensor:
    return torch.cat([x, x.new_ones(len(x), 1)], dim=1)
