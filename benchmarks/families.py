"""Ground-truth pairs that the solver's settings were not tuned on.

Each map is the gradient of the convex function in its docstring.
"""

import numpy as np

from semidual.core.arrays import Array
from semidual.core.problems.pairs import Pair, rotation, softmax


def skewed(dim: int = 8) -> Pair:
    """Gaussian to log-normal along rotated axes r: Σ exp(s⟨r, x⟩) / s²."""
    axes, skew = rotation(dim, np.random.default_rng(11)), np.linspace(0.3, 0.8, dim)
    return Pair.pushforward(
        lambda n, rng: rng.standard_normal((n, dim)),
        lambda x: np.exp(skew * (x @ axes)) / skew @ axes.T,
    )


def heavy_tails(dim: int = 4) -> Pair:
    """Student's t with five degrees of freedom, squeezed into a ball: √(1 + |x|²) + |x|² / 40."""
    return Pair.pushforward(
        lambda n, rng: rng.standard_normal((n, dim)) / np.sqrt(rng.chisquare(5, (n, 1)) / 5),
        lambda x: x / np.sqrt(1 + np.square(x).sum(axis=1, keepdims=True)) + x / 20,
    )


def box(dim: int = 16) -> Pair:
    """A uniform cube, creased along eight planes: |x|² / 4 + Σ max(⟨w, x⟩ − b, 0)²."""
    rng = np.random.default_rng(13)
    normals, offsets = rng.standard_normal((8, dim)) / np.sqrt(dim), rng.uniform(0, 0.5, 8)
    return Pair.pushforward(
        lambda n, rng: rng.uniform(-1, 1, (n, dim)),
        lambda x: x / 2 + 2 * np.maximum(x @ normals.T - offsets, 0) @ normals,
    )


def units(dim: int = 32) -> Pair:
    """Gamma columns in units from 10 to 300: |x|² / 4 + a log-sum-exp of twelve planes."""
    scales = np.geomspace(10, 300, dim)
    slopes = np.random.default_rng(14).standard_normal((12, dim)) * scales
    temperature = np.sqrt(np.sum(scales**4))

    def optimal_map(x: Array) -> Array:
        return x / 2 + 1.5 * softmax((x - 3 * scales) @ slopes.T / temperature) @ slopes

    return Pair.pushforward(lambda n, rng: rng.gamma(3, scales, (n, dim)), optimal_map)


FAMILIES = {family.__name__: family for family in (skewed, heavy_tails, box, units)}
