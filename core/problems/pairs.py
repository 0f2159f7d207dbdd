"""Pairs of distributions whose optimal map is known exactly.

By Brenier's theorem, the gradient of a convex function is the optimal map from any
distribution onto its image. Every pair here is built that way.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from semidual.core.arrays import Array


@dataclass(frozen=True)
class Pair:
    """Two distributions p and q, given by draws of (x, T*(x)) with x from p."""

    coupled: Callable[[int, Generator], tuple[Array, Array]]

    @classmethod
    def pushforward(
        cls, source: Callable[[int, Generator], Array], optimal_map: Callable[[Array], Array]
    ) -> "Pair":
        def coupled(n: int, rng: Generator) -> tuple[Array, Array]:
            x = source(n, rng)
            return x, optimal_map(x)

        return cls(coupled)

    def reversed(self) -> "Pair":
        """The pair (q, p), whose optimal map is the inverse."""
        return Pair(lambda n, rng: self.coupled(n, rng)[::-1])

    def source(self, n: int, rng: Generator) -> Array:
        return self.coupled(n, rng)[0]

    def target(self, n: int, rng: Generator) -> Array:
        return self.coupled(n, rng)[1]

    def sample(self, n: int, m: int, rng: Generator) -> tuple[Array, Array]:
        """n points of p and m independent points of q: all that a solver may see."""
        return self.source(n, rng), self.target(m, rng)

    def test_set(self) -> tuple[Array, Array]:
        """Fixed points (x, T*(x)) for scoring, from a stream that no integer seed reaches."""
        stream = np.random.SeedSequence(0, spawn_key=(1,))
        return self.coupled(16_384, np.random.default_rng(stream))


def rotation(dim: int, rng: Generator) -> Array:
    return np.linalg.qr(rng.standard_normal((dim, dim)))[0]


def softmax(logits: Array) -> Array:
    weights: Array = np.exp(logits - logits.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def gaussian(dim: int) -> Pair:
    """Two correlated Gaussians. The map is Ax + b with A positive definite."""
    rng = np.random.default_rng(dim)
    root = np.geomspace(0.6, 1.5, dim)[:, None] * rotation(dim, rng)
    axes = rotation(dim, rng)
    matrix = axes * np.geomspace(2.0, 0.5, dim) @ axes.T
    shift = rng.standard_normal(dim)
    return Pair.pushforward(
        lambda n, rng: rng.standard_normal((n, dim)) @ root, lambda x: x @ matrix + shift
    )


def clusters(dim: int) -> Pair:
    """A standard Gaussian, torn into five clusters that thin bridges join.

    The map is the gradient of 0.15|x|² + (√D / 6) log Σₖ exp(6⟨uₖ, x⟩). The five directions
    uₖ lie on the curve (cos θ, sin θ, cos 2θ, sin 2θ), cut to D coordinates and rotated.
    """
    angles = 2 * np.pi * (np.arange(5) + 0.1) / 5
    curve = np.stack([f(k * angles) for k in (1, 2) for f in (np.cos, np.sin)], axis=1)[:, :dim]
    directions = curve @ rotation(dim, np.random.default_rng(dim))[: curve.shape[1]]
    return Pair.pushforward(
        lambda n, rng: rng.standard_normal((n, dim)),
        lambda x: 0.3 * x + softmax(6 * x @ directions.T) @ directions * np.sqrt(dim),
    )
