"""The two players: a β-strongly convex potential φ, and its amortised conjugate T.

A network holds no weights. Given some, it is a function of a batch of points. Points carry a last
coordinate of one, so that every weight is a matrix with its bias inside.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import torch
from torch import Tensor
from torch.linalg import vecdot
from torch.nn.functional import celu, relu, silu, softplus

from semidual.core.solver.conjugate import value_and_gradient
from semidual.core.solver.settings import Architecture

Weights = dict[str, Tensor]
Function = Callable[[Tensor], Tensor]
MOST_PRUNED = 0.9  # Of a unit's length, in one step.


@dataclass(frozen=True)
class Network(ABC):
    architecture: Architecture

    @abstractmethod
    def initial(self, dim: int, rng: torch.Generator) -> Weights: ...

    @abstractmethod
    def given(self, weights: Weights) -> Function: ...


class Potential(Network):
    """φ(y) = convex(y) + β|y|² / 2, with one number for each point."""

    constrained = False  # Whether an optimiser's step can break its convexity.

    def given(self, weights: Weights) -> Function:
        convex = self.convex(weights)
        return lambda y: torch.add(convex(y), vecdot(y, y), alpha=self.architecture.beta / 2)

    @abstractmethod
    def convex(self, weights: Weights) -> Function: ...

    def projected(self, weights: Weights) -> Weights:
        """Convex again after an optimiser's step."""
        return weights

    def pruned(self, weights: Weights, amount: float) -> Weights:
        """With each unit pulled towards zero, where the network has units that can be spared."""
        return weights


class MaxoutPotential(Potential):
    """An input-convex network whose units are smooth maxima of two convex functions.

        z₀ = smax(yW₀ + (yQ₀)², 0)
        zᵢ = smax(zᵢ₋₁Uᵢ + yWᵢ + (yQᵢ)², zᵢ₋₁U′ᵢ + yW′ᵢ)
        convex(y) = z w + |yA|² / 2

    W is `linear`, Q `roots`, A `quadratic`, and the positive U and w are softplus of `mixing` and
    `readout`. A map that tears a cloud apart is the gradient of a maximum of smooth pieces, which
    these units express directly.
    """

    def initial(self, dim: int, rng: torch.Generator) -> Weights:
        widths, gain, unit = self.architecture.potential_widths, _gain(dim), (dim + 1) ** -0.5
        slope = math.sqrt(self.architecture.sharpness / 4) * unit
        outputs = [widths[0], *(2 * width for width in widths[1:])]
        return {
            **_numbered("linear", [slope * _normal(dim + 1, size, rng) for size in outputs]),
            **_numbered("roots", [0.2 * unit * _normal(dim + 1, size, rng) for size in widths]),
            **_numbered(
                "mixing", [0.3 / gain * _normal(a, 2 * b, rng) for a, b in pairwise(widths)]
            ),
            "readout": (0.1 * _normal(widths[-1], 1, rng) - 1) / gain,
            "quadratic": 0.6 * torch.eye(dim + 1, dim, dtype=torch.float32),
        }

    def convex(self, weights: Weights) -> Function:
        widths, sharpness = self.architecture.potential_widths, self.architecture.sharpness
        dim = weights["quadratic"].shape[1]
        gain, height = _gain(dim), 2 * math.sqrt(dim)
        on_y = [weights[f"{kind}_{i}"] for i in range(len(widths)) for kind in ("linear", "roots")]
        on_y.append(weights["quadratic"])
        joined, sizes = torch.cat(on_y, dim=1), [matrix.shape[1] for matrix in on_y]
        mixings = [softplus(weights[f"mixing_{i}"], gain) for i in range(len(widths) - 1)]
        readout = softplus(weights["readout"].squeeze(1), gain)

        def convex(y: Tensor) -> Tensor:
            linear, root, *later, quadratic = _with_one(y).mm(joined).split(sizes, dim=1)
            z = softplus(torch.addcmul(linear, root, root), sharpness)
            for mixing, linear, root in zip(mixings, later[::2], later[1::2], strict=True):
                a, b = torch.addmm(linear, z, mixing, alpha=gain / len(mixing)).chunk(2, dim=1)
                z = b + softplus(torch.addcmul(a - b, root, root), sharpness)
            squares = vecdot(quadratic, quadratic)
            return torch.addmv(squares, z, readout, beta=0.5, alpha=height * gain / len(readout))

        return convex

    def pruned(self, weights: Weights, amount: float) -> Weights:
        """The proximal step of amount × Σ log(1 + |w|), over each unit's weights w on y.

        A unit that fits only sampling noise goes to zero, and a long, sharp one is hardly biased.
        """
        names = [name for name in weights if name.startswith(("linear", "roots"))]
        units = torch.cat([weights[name] for name in names], dim=1)
        lengths = units[:-1].square().sum(dim=0).sqrt()
        units[:-1] *= 1 - (amount / torch.addcmul(lengths, lengths, lengths)).clamp(max=MOST_PRUNED)
        shrunk = units.split([weights[name].shape[1] for name in names], dim=1)
        return weights | dict(zip(names, shrunk, strict=True))


class SkipMap(Network):
    """T(x) = x + a linear term + a SiLU network. It starts as the identity."""

    def initial(self, dim: int, rng: torch.Generator) -> Weights:
        sizes = [dim, *self.architecture.map_widths]
        layers = [1.4 / math.sqrt(a + 1) * _normal(a + 1, b, rng) for a, b in pairwise(sizes)]
        readout = torch.zeros(sizes[-1] + dim + 1, dim, dtype=torch.float32)
        return _numbered("layers", layers) | {"readout": readout}

    def given(self, weights: Weights) -> Function:
        def skip_map(x: Tensor) -> Tensor:
            z, one = x, x.new_ones(len(x), 1)
            for i in range(len(self.architecture.map_widths)):
                z = silu(torch.cat([z, one], dim=1).mm(weights[f"layers_{i}"]))
            return torch.addmm(x, torch.cat([z, x, one], dim=1), weights["readout"], alpha=0.5)

        return skip_map


class PaperPotential(Potential):
    """Appendix D: z₀ = q₀(y) and zᵢ = celu(zᵢ₋₁Uᵢ + qᵢ(y)), with qᵢ(y) = (yQᵢ)² + yWᵢ + bᵢ."""

    constrained = True

    def initial(self, dim: int, rng: torch.Generator) -> Weights:
        widths = self.architecture.potential_widths
        weights = {
            **_numbered("linear", [0.1 * _normal(dim + 1, size, rng) for size in widths]),
            **_numbered("roots", [0.1 * _normal(dim, size, rng) for size in widths]),
            **_numbered("mixing", [0.1 * _normal(a, b, rng) for a, b in pairwise([*widths, 1])]),
        }
        return self.projected(weights)

    def convex(self, weights: Weights) -> Function:
        def skip(y: Tensor, i: int) -> Tensor:
            return (y @ weights[f"roots_{i}"]).square() + _with_one(y) @ weights[f"linear_{i}"]

        def convex(y: Tensor) -> Tensor:
            z, last = skip(y, 0), len(self.architecture.potential_widths) - 1
            for i in range(last):
                z = celu(z @ weights[f"mixing_{i}"] + skip(y, i + 1))
            return z @ weights[f"mixing_{last}"][:, 0]

        return convex

    def projected(self, weights: Weights) -> Weights:
        mixing = (name for name in weights if name.startswith("mixing"))
        return weights | {name: weights[name].clamp(min=0) for name in mixing}


class PaperMap(Network):
    """Appendix D: a plain ReLU network, initialised like torch's linear layers."""

    def initial(self, dim: int, rng: torch.Generator) -> Weights:
        layers = [
            torch.empty(a + 1, b, dtype=torch.float32).uniform_(-1, 1, generator=rng) / math.sqrt(a)
            for a, b in pairwise([dim, *self.architecture.map_widths, dim])
        ]
        return _numbered("layers", layers)

    def given(self, weights: Weights) -> Function:
        def plain_map(x: Tensor) -> Tensor:
            z = _affine(x, weights["layers_0"])
            for i in range(1, len(weights)):
                z = _affine(relu(z), weights[f"layers_{i}"])
            return z

        return plain_map


def networks(architecture: Architecture) -> tuple[Potential, Network]:
    """The potential and its amortised conjugate."""
    if architecture.networks == "paper":
        return PaperPotential(architecture), PaperMap(architecture)
    return MaxoutPotential(architecture), SkipMap(architecture)


@dataclass(frozen=True)
class Players:
    """Both networks with their weights."""

    architecture: Architecture
    potential_weights: Weights
    amortised_weights: Weights

    @staticmethod
    def initial(architecture: Architecture, dim: int, seed: int = 0) -> "Players":
        rng = torch.Generator().manual_seed(seed)
        return Players(architecture, *(n.initial(dim, rng) for n in networks(architecture)))

    @staticmethod
    def identity(dim: int) -> "Players":
        """φ(y) = |y|² / 2, up to a constant, and T(x) = x."""
        start = Players.initial(Architecture("maxout", (1,), (1,), beta=1, sharpness=1), dim)
        off = {name: torch.zeros_like(w) for name, w in start.potential_weights.items()}
        return replace(start, potential_weights=off)

    @property
    def weights(self) -> tuple[Weights, Weights]:
        return self.potential_weights, self.amortised_weights

    def potential(self, y: Tensor) -> Tensor:
        return networks(self.architecture)[0].given(self.potential_weights)(y)

    def gradient(self, y: Tensor) -> Tensor:
        return value_and_gradient(self.potential, y)[1]

    def amortised(self, x: Tensor) -> Tensor:
        return networks(self.architecture)[1].given(self.amortised_weights)(x)

    def to(self, where: torch.device | torch.dtype | str) -> "Players":
        return replace(
            self,
            potential_weights={name: w.to(where) for name, w in self.potential_weights.items()},
            amortised_weights={name: w.to(where) for name, w in self.amortised_weights.items()},
        )


def _gain(dim: int) -> float:
    """It lets the positive weights learn faster than the rest, and so become sparse."""
    return max(4, math.sqrt(dim))


def _numbered(name: str, matrices: list[Tensor]) -> Weights:
    return {f"{name}_{i}": matrix for i, matrix in enumerate(matrices)}


def _normal(rows: int, columns: int, rng: torch.Generator) -> Tensor:
    return torch.randn(rows, columns, generator=rng, dtype=torch.float32)


def _affine(x: Tensor, weight: Tensor) -> Tensor:
    """`_with_one(x) @ weight`, with sizes that stay round, which wide layers need to be fast."""
    matrix, bias = weight.split([len(weight) - 1, 1])
    return torch.addmm(bias, x, matrix)


def _with_one(x: Tensor) -> Tensor:
    return torch.cat([x, x.new_ones(len(x), 1)], dim=1)
