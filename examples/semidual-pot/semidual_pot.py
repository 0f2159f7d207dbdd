"""A solver and a pair for Semidual. Both are plain functions, which `pyproject.toml` names."""

from collections.abc import Callable

import numpy as np
import ot
from scipy.spatial import KDTree


def nearest(
    source: np.ndarray, target: np.ndarray, seed: int
) -> Callable[[np.ndarray], np.ndarray]:
    """Solve the discrete problem exactly, and send each point where its nearest row went."""
    a, b = ot.unif(len(source)), ot.unif(len(target))
    plan = ot.emd(a, b, ot.dist(source, target), numItermax=10**8)
    images, tree = plan @ target / a[:, None], KDTree(source)
    return lambda points: images[tree.query(points)[1]]


def ring(n: int, dim: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian, opened into a ring by the gradient of the convex 2|x| + |x|² / 4."""
    x = rng.standard_normal((n, dim))
    return x, 2 * x / np.linalg.norm(x, axis=1, keepdims=True) + x / 2
