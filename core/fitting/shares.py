"""Weights for the target's rows, under which its populations have the source's shares.

A map that matches two distributions must carry rows from one population into another wherever
their shares differ. Unbalanced transport may instead reweight the target, at a price of
τ × the KL divergence. That is cheaper than a long haul, and dearer than a short one. The
ordinary solver then learns the map onto the reweighted target.
"""

from collections.abc import Callable

import numpy as np

from semidual.core.arrays import Array, blocks
from semidual.core.estimators.affine import LINEAR
from semidual.core.measure.measure import Measure
from semidual.core.measure.strata import representatives

ANCHORS = 2000  # Rows of each cloud that stand for it.
# Squared distances, as shares of the target's variance.
TAU, EPSILON, FARTHEST = 0.3, 0.05, 8
LONELY = 0.5  # Below this weight in the target's own plan, a row has few neighbours.
ALIGNMENTS = 5
ITERATIONS = 40


class Reweighting:
    """Fitted on shuffled training rows. It then applies to any rows of the target."""

    def __init__(self, source: Measure, target: Measure) -> None:
        x, self.y = _anchors(source), _anchors(target)
        self.centre, self.variance = self.y.mean(axis=0), self.y.var(axis=0).sum() or 1
        # Even a sample of the target itself would give outlying rows less weight. Dividing by
        # those weights leaves only what the source is responsible for.
        self.own, _ = self._solve(self.y)
        # An overall shift or gain is no reason to reweight, so the source is aligned first. The
        # shares mislead that alignment, so the two are improved in turn.
        starts = x, LINEAR(source, target)(x)
        self.pull, _ = min(map(self._solve, starts), key=lambda found: found[1])
        for _ in range(ALIGNMENTS):
            self.pull, _ = self._solve(LINEAR(source, Measure(self.y, self.factors(self.y)))(x))

    def factors(self, rows: Array) -> Array:
        """What multiplies each row's weight."""
        parts = blocks(rows, ANCHORS)
        pull, own = (np.concatenate([f(part) for part in parts]) for f in (self.pull, self.own))
        # A lone outlier tells nothing about shares, so its factor stays near one.
        trust = (own / LONELY).clip(max=1) ** 3
        factors: Array = (1 - trust) + trust * pull / own
        return factors

    def _solve(self, x: Array) -> tuple[Callable[[Array], Array], float]:
        """Sinkhorn's iteration, with all of x sent out. Returns weights, and a measure of cost."""
        kernel, v = self._kernel(x, self.y), np.ones(len(self.y))
        for _ in range(ITERATIONS):
            u = len(self.y) / len(x) / (kernel @ v)
            v = (u @ kernel) ** (-TAU / (TAU + EPSILON))
        most = (u @ kernel).max()  # A new row beside an outlier of x would otherwise take all.

        def weights(y: Array) -> Array:
            found: Array = (u @ self._kernel(x, y)).clip(max=most) ** (EPSILON / (TAU + EPSILON))
            return found

        return weights, float(np.log(u).mean())

    def _kernel(self, x: Array, y: Array) -> Array:
        a, b = ((cloud - self.centre) / np.sqrt(self.variance) for cloud in (x, y))
        costs = np.vecdot(a, a)[:, None] + np.vecdot(b, b) - 2 * a @ b.T
        if x is self.y:  # A row is no neighbour of its own.
            same = np.flatnonzero(costs.min(axis=0) < 1e-12)
            costs[costs[:, same].argmin(axis=0), same] = FARTHEST
        kernel: Array = np.exp(costs.clip(max=FARTHEST) / -EPSILON)
        return kernel


def _anchors(measure: Measure) -> Array:
    """Rows that cover it evenly. Random ones would miss its shares by a percent or two."""
    return representatives(measure[: 50 * ANCHORS], min(len(measure), ANCHORS))
