"""Weights for the target's rows, under which its populations have the source's shares.

A map that matches two distributions must carry rows from one population into another wherever
their shares differ. Unbalanced transport may instead reweight the target, at a price of
FIRMNESS × the KL divergence. That is cheaper than a long haul, and dearer than a short one. The
ordinary solver then learns the map onto the reweighted target.
"""

from collections.abc import Callable

import numpy as np
import torch

from semidual.core.arrays import Array
from semidual.core.solver.batches import stratified
from semidual.core.solver.closed_form import LINEAR
from semidual.core.solver.coordinates import Moments
from semidual.core.solver.transport import Transport

ANCHORS = 2000  # Rows of each cloud that stand for it.
# Squared distances, as shares of the target's variance.
FIRMNESS, BLUR, FARTHEST = 0.3, 0.05, 8
LONELY = 0.5  # Below this weight in the target's own plan, a row has few neighbours.
ALIGNMENTS = 5
ITERATIONS = 40


class Reweighting:
    """Fitted on shuffled training rows. It then applies to any rows of the target."""

    def __init__(self, source: Array, target: Array) -> None:
        self.y = _anchors(target)
        self.centre, self.variance = self.y.mean(axis=0), self.y.var(axis=0).sum() or 1
        # Even a sample of the target itself would give outlying rows less weight. Dividing by
        # those weights leaves only what the source is responsible for.
        self.own, _ = self._solve(self.y)
        # An overall shift or gain is no reason to reweight, so the source is aligned first. The
        # shares mislead that alignment, so the two are improved in turn.
        x, moments = _anchors(source), Moments.of(source)

        def aligned(y: Array) -> Array:
            return Transport(LINEAR.coordinates(moments, Moments.of(y)))(x)

        self.pull, _ = min(map(self._solve, (x, aligned(target))), key=lambda found: found[1])
        for _ in range(ALIGNMENTS):
            self.pull, _ = self._solve(aligned(self.resample(self.y)))

    def weights(self, rows: Array) -> Array:
        """They sum to one."""
        parts = np.split(rows, range(ANCHORS, len(rows), ANCHORS))
        pull, own = (np.concatenate([f(part) for part in parts]) for f in (self.pull, self.own))
        # A lone outlier tells nothing about shares, so its weight stays near one.
        weights: Array = 1 + (pull / own - 1) * (own / LONELY).clip(max=1) ** 3
        weights /= weights.sum()
        return weights

    def resample(self, rows: Array) -> Array:
        """As many rows again, in which each appears as often as its weight says, give or take 1."""
        levels = (np.arange(len(rows)) + 0.5) / len(rows)
        chosen: Array = rows[np.searchsorted(self.weights(rows).cumsum(), levels)]
        return chosen

    def _solve(self, x: Array) -> tuple[Callable[[Array], Array], float]:
        """Sinkhorn's iteration, with all of x sent out. Returns weights, and a measure of cost."""
        kernel, v = self._kernel(x, self.y), np.ones(len(self.y))
        for _ in range(ITERATIONS):
            u = len(self.y) / len(x) / (kernel @ v)
            v = (u @ kernel) ** (-FIRMNESS / (FIRMNESS + BLUR))
        most = (u @ kernel).max()  # A new row beside an outlier of x would otherwise take all.

        def weights(y: Array) -> Array:
            found: Array = (u @ self._kernel(x, y)).clip(max=most) ** (BLUR / (FIRMNESS + BLUR))
            return found

        return weights, float(np.log(u).mean())

    def _kernel(self, x: Array, y: Array) -> Array:
        a, b = ((cloud - self.centre) / np.sqrt(self.variance) for cloud in (x, y))
        costs = np.vecdot(a, a)[:, None] + np.vecdot(b, b) - 2 * a @ b.T
        if x is self.y:  # A row is no neighbour of its own.
            same = np.flatnonzero(costs.min(axis=0) < 1e-12)
            costs[costs[:, same].argmin(axis=0), same] = FARTHEST
        kernel: Array = np.exp(costs.clip(max=FARTHEST) / -BLUR)
        return kernel


def _anchors(cloud: Array) -> Array:
    """Rows that cover the cloud evenly. Random ones would miss its shares by a percent or two."""
    return stratified(torch.from_numpy(cloud[: 50 * ANCHORS]))[:ANCHORS].numpy()
