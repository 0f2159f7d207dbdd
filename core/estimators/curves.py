"""A smooth quantile map: one increasing curve T for each column.

With a and b the source's and the target's bin means, b = T(a) + noise. The noise is known (see
`bins`), T has Gaussian `priors`, and the curve is the posterior mean. Where rows are sparse, as in
the tails and between modes, the noise is large and the prior carries the curve. So outliers and the
chance shares of populations hardly move it. The priors' odds are learned from all columns together.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from semidual.core.arrays import Array
from semidual.core.estimators.bins import Bins, Grid
from semidual.core.estimators.priors import TIED, Shape, priors
from semidual.core.maps.stages import Monotone
from semidual.core.maps.transport import Transport
from semidual.core.measure.measure import Measure

TOLERANCE = 0.5  # Of the variance of a column's mean: noise that even a bin of ties has.
# Nats by which a shape must beat the simpler ones: in all, and more for each column.
EVIDENCE, COLUMN_EVIDENCE = 3, 0.15
FEW_ROWS = 10  # Over the number of rows, comes on top for each column: its noise is then in doubt.
LEAST_SLOPE = 0.02  # Of the overall gain. It keeps a curve invertible.
# Of the last slope, in a tail's. Far out it may not last, so the gain is the rest.
TAIL_SHARE = 0.4
GAUSSIAN_MISFIT = 8  # Over the number of rows, is the most that chance leaves in a Gaussian column.
EM_STEPS = 20
BLOCK_COLUMNS = 128


@dataclass(frozen=True)
class Curves:
    """Each row is one column's curve, through (`inputs`, `outputs`) at these `levels`.

    `tails` has its slopes beyond those points, and `inverse_tails` those of its inverse.
    """

    shape: Shape
    levels: Array
    inputs: Array
    outputs: Array
    tails: Array
    inverse_tails: Array

    @property
    def transport(self) -> Transport:
        forward = Monotone(self.inputs, self.outputs, self.tails)
        return Transport(forward, Monotone(self.outputs, self.inputs, self.inverse_tails))

    def shifting_beyond(self) -> "Curves":
        """Beyond the rows, these only shift. A population out there then keeps its distance."""
        ones = np.ones_like(self.tails)
        return replace(self, tails=ones, inverse_tails=ones)


def fit_curves(source: Measure, target: Measure, simplest: Shape = Shape.SHIFT) -> Curves:
    """A constant column is shifted, and one that must end up constant collapses."""
    grid = Grid.for_rows(min(source.effective_size, target.effective_size))
    flat_source, flat_target = source.variances == 0, target.variances == 0
    shape = Shape.GAIN if np.any(flat_source != flat_target) else simplest
    inputs, outputs = (np.outer(m.mean, np.ones_like(grid.levels)) for m in (source, target))
    tails, inverse_tails = np.outer(flat_source, [1.0, 1]), np.outer(flat_target, [1.0, 1])

    if (varies := ~(flat_source | flat_target)).any():
        a, b = Bins.of(source, grid)[varies], Bins.of(target, grid)[varies]
        found, fitted = _posterior_mean(a, b, simplest)
        if found in (Shape.SHIFT, Shape.GAIN):  # For Gaussian columns, nothing beats the moments.
            ratios = target.variances[varies] / source.variances[varies]
            gains = np.sqrt(ratios[:, None]) if found == Shape.GAIN else 1
            lines = outputs[varies] + gains * (a.means - inputs[varies])
            gaussian = [bins.unlike_gaussian() < GAUSSIAN_MISFIT / bins.rows for bins in (a, b)]
            fitted = np.where(np.all(gaussian, axis=0)[:, None], lines, fitted)
        inputs[varies] = a.means
        outputs[varies], tails[varies] = _increasing(a.means, fitted, grid)
        inverse_tails[varies], shape = 1 / tails[varies], max(shape, found)
    return Curves(shape, grid.levels, inputs, outputs, tails, inverse_tails)


def _posterior_mean(a: Bins, b: Bins, simplest: Shape) -> tuple[Shape, Array]:
    """T(a), averaged over the priors up to the simplest shape that the evidence allows."""
    parts = np.array_split(np.arange(len(a.means)), math.ceil(len(a.means) / BLOCK_COLUMNS))
    found = [list(_posteriors(a[columns], b[columns], simplest)) for columns in parts]
    shapes = np.array([shape for shape, _, _ in found[0]])
    evidence = np.hstack([[log_likelihood for _, log_likelihood, _ in part] for part in found])
    fits = np.hstack([[fit for _, _, fit in part] for part in found])

    mixtures = {s: _mixture(evidence[shapes <= s], shapes[shapes <= s]) for s in np.unique(shapes)}
    best = max(total for total, _ in mixtures.values())
    needed = EVIDENCE + len(a.means) * (COLUMN_EVIDENCE + FEW_ROWS / min(a.rows, b.rows))
    shape = min(shape for shape, (total, _) in mixtures.items() if total > best - needed)
    return Shape(int(shape)), np.einsum("pj,pjk->jk", mixtures[shape][1], fits[shapes <= shape])


def _mixture(evidence: Array, shapes: np.ndarray) -> tuple[float, Array]:
    """Learns the priors' odds by EM. Returns the log evidence, and each column's posterior odds."""
    start = 1 / np.bincount(shapes)[shapes] / len(set(shapes))  # Each shape is as likely.
    peaks = evidence.max(axis=0)
    likelihoods, odds = np.exp(evidence - peaks), start
    for _ in range(EM_STEPS):
        totals = odds @ likelihoods
        posterior = odds[:, None] * likelihoods / totals
        odds = (posterior.sum(axis=1) + start) / (len(peaks) + 1)
    return float(np.sum(np.log(totals) + peaks)), posterior


def _posteriors(
    source: Bins, target: Bins, simplest: Shape
) -> Iterator[tuple[Shape, Array, Array]]:
    """For each prior: its shape, each column's log likelihood, and the posterior mean of T(a)."""
    grid, count = source.grid, len(source.grid.widths)
    a_mean, b_mean, units = (
        grid.mean(source.means),
        grid.mean(target.means),
        grid.spread(target.means),
    )
    a, b = (source.means - a_mean) / units, (target.means - b_mean) / units

    # Where T is straight, both samples have the same spacings, so each informs the other's.
    own = source.spacings / grid.spread(source.means), target.spacings / units
    shared = np.sqrt(own[0] * own[1])
    noise = grid.bridge((own[0] + shared) / 2, source.rows)
    noise += grid.bridge((own[1] + shared) / 2, target.rows)
    # Source rows that are tied must all go to one place: the mean of their bins' targets.
    tied = np.abs(a[:, :, None] - a[:, None]) < TIED * grid.spread(a)[..., None]
    averaging = tied * grid.widths / grid.mean(tied)
    noise = averaging @ noise @ averaging.mT
    noise += TOLERANCE / min(source.rows, target.rows) * np.eye(count)
    b = np.matvec(averaging, b)

    summing = np.tri(count, count - 1, -1)  # From rises to centred heights.
    summing -= grid.widths @ summing
    for prior in priors(a, b, grid, simplest):
        expected, covariance = prior.mean @ summing.T, summing @ prior.covariance @ summing.T
        if prior.shape == Shape.IDENTITY:
            expected += (a_mean - b_mean) / units
        else:
            covariance += 1  # Any shift.
        solved = np.linalg.solve(covariance + noise, (b - expected)[..., None])[..., 0]
        misfit = np.vecdot(b - expected, solved) + np.linalg.slogdet(covariance + noise)[1]
        yield (
            prior.shape,
            -misfit / 2 - prior.price,
            b_mean + units * (expected + np.matvec(covariance, solved)),
        )


def _increasing(inputs: Array, outputs: Array, grid: Grid) -> tuple[Array, Array]:
    """The outputs with every slope positive, and the slopes of the tails."""
    gains, runs = grid.spread(outputs) / grid.spread(inputs), np.diff(inputs)
    rises = np.maximum(np.diff(outputs), LEAST_SLOPE * gains * runs)
    heights = np.pad(rises.cumsum(axis=1), [(0, 0), (1, 0)])
    runs, rises = runs[:, [0, -1]], rises[:, [0, -1]]
    last_slopes = np.divide(
        rises, runs, gains.repeat(2, 1), where=runs > TIED * grid.spread(inputs)
    )
    tails = TAIL_SHARE * last_slopes + (1 - TAIL_SHARE) * gains
    return heights + grid.mean(outputs - heights), tails
