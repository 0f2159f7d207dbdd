"""Expected values, worked out apart from the code under test."""

import numpy as np
from scipy.linalg import sqrtm


def linear_map(source, target):
    """The textbook formula A = Σp^(−½) (Σp^½ Σq Σp^½)^½ Σp^(−½)."""
    root = sqrtm(np.atleast_2d(np.cov(source.T, bias=True)))
    middle = sqrtm(root @ np.atleast_2d(np.cov(target.T, bias=True)) @ root)
    matrix = np.linalg.solve(root, np.linalg.solve(root, middle).T)
    return lambda x: (x - source.mean(axis=0)) @ matrix + target.mean(axis=0)


def uvp(moved, truth):
    return 100 * np.square(moved - truth).sum(axis=1).mean() / truth.var(axis=0).sum()


def column_uvp(moved, truth):
    """The worst column's, so that a narrow one counts as much as a wide one."""
    return (100 * np.square(moved - truth).mean(axis=0) / truth.var(axis=0)).max()
