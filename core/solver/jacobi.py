"""A singular value decomposition that gets even the tiny singular values right.

The routine behind numpy's and torch's is accurate only relative to the largest one, which turns
the narrow columns of a table with very mixed units into noise. One-sided Jacobi rotations are
slower, but accurate relative to each (Demmel and Veselić, 1992).
"""

import numpy as np

from semidual.core.arrays import Array


def jacobi_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """U, S and Vᵀ of a square matrix of full rank, with S descending."""
    size = len(matrix)
    rows = np.hstack([matrix.T, np.eye(size)])  # Row i is column i of US beside column i of V.
    seats = np.arange(size + size % 2)
    for _sweep in range(30):
        worst = 0.0
        for _ in range(len(seats) - 1):  # A round robin: disjoint pairs rotate at once.
            pairs = np.stack([seats, seats[::-1]])[:, : len(seats) // 2]
            i, j = pairs[:, pairs.max(axis=0) < size]
            a, b = rows[i], rows[j]
            aa, bb, ab = (np.vecdot(u[:, :size], v[:, :size]) for u, v in [(a, a), (b, b), (a, b)])
            worst = np.max(np.abs(ab) / np.sqrt(aa) / np.sqrt(bb), initial=worst)
            angle = np.arctan2(np.where(aa < bb, -2 * ab, 2 * ab), np.abs(aa - bb))[:, None] / 2
            cos, sin = np.cos(angle), np.sin(angle)
            rows[i], rows[j] = cos * a + sin * b, cos * b - sin * a
            seats[1:] = np.roll(seats[1:], 1)
        if worst < 1e-12:
            break
    values = np.linalg.norm(rows[:, :size], axis=1)
    order = np.argsort(-values)
    return rows[order, :size].T / values[order], values[order], rows[order, size:]
