"""A smooth quantile map: one increasing curve T for each column.

Each column is cut into bins at fixed levels u, whose means are a in the source and b in the target.
Sample quantiles err like a Brownian bridge, so with s = dQ/du, each sample of n rows adds noise to

    b = T(a) + noise,    Cov(noiseₖ, noiseₗ) = sₖsₗ (min(uₖ, uₗ) − uₖuₗ) / n.

The slope of T has a Gaussian process prior, and the curve is the posterior mean. Where rows are
sparse, as in the tails and between modes, s is large and the prior carries the curve. So outliers
and the chance shares of populations hardly move it. Priors from rigid to free are averaged, with
odds that are learned from all columns together.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import product
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from semidual.core.arrays import Array, blocks
from semidual.core.maps.stages import Monotone
from semidual.core.maps.transport import Transport
from semidual.core.measure.measure import Measure

FEWEST_BINS, MOST_BINS = 6, 48  # Between these, there are √(2N).
TAIL_FOCUS = 0.9  # How far the bins' edges go from even towards Chebyshev's, which crowd the tails.
SPACING_NOISE = 1  # s is measured too, which adds this × u(1 − u) / a bin's rows to the bridge.
TOLERANCE = 0.5  # Of the variance of a column's mean: noise that even a bin of ties has.
TIED = 1e-9  # Of a column's spread.
SMALL_GAIN = 0.2  # The prior spread of a gain that is close to one.
RANK_SHARE = (
    0.3  # How far a bin's place is its normal score, and not its value. For skewed columns.
)
ROUGHNESS = 0.3  # The prior spread of a rough curve's rises, at most, in the column's spread.
TAIL_SHARE = (
    0.25  # Of the last slope, in a tail's. Far out it may not last, so the gain is the rest.
)
BENDS = (0.15, 0.5, 1.5)  # Prior spreads of the slope, as shares of the overall gain.
LENGTHS = (2, 0.7)  # Over which the slope changes, in standard deviations.
LEAST_SLOPE = 0.02  # Of the overall gain. It keeps a curve invertible.
EVIDENCE = 3  # Nats by which a shape must beat the simpler ones, over all columns.
EM_STEPS = 20
BLOCK_COLUMNS = 128


class Shape(IntEnum):
    """What the curves may do."""

    IDENTITY = 0
    SHIFT = 1
    GAIN = 2
    BEND = 3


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


class _Bins(NamedTuple):
    """Each column's a and s for the source, and b and s for the target, in its own units."""

    a: Array
    source_spacing: Array
    b: Array
    target_spacing: Array


class _Prior(NamedTuple):
    """On the rises of T from one bin to the next, and on its shift."""

    shape: Shape
    mean: Array
    covariance: Array


def fit_curves(source: Measure, target: Measure, simplest: Shape = Shape.SHIFT) -> Curves:
    """A constant column is shifted, and one that must end up constant collapses."""
    sizes = source.effective_size, target.effective_size
    edges = _edges(min(sizes))
    (a, source_spacing), (b, target_spacing) = _binned(source, edges), _binned(target, edges)
    flat_source, flat_target = source.variances == 0, target.variances == 0
    varies = ~(flat_source | flat_target)

    inputs, outputs = (np.repeat(m.mean[:, None], len(edges) - 1, 1) for m in (source, target))
    tails, inverse_tails = (
        np.column_stack([f, f]).astype(float) for f in (flat_source, flat_target)
    )
    shape = Shape.GAIN if np.any(flat_source != flat_target) else simplest
    if varies.any():
        bins = _Bins(a[varies], source_spacing[varies], b[varies], target_spacing[varies])
        found, fitted = _posterior_mean(bins, edges, sizes, simplest)
        inputs[varies], (outputs[varies], tails[varies]) = (
            bins.a,
            _increasing(bins.a, fitted, edges),
        )
        inverse_tails[varies], shape = 1 / tails[varies], max(shape, found)
    return Curves(shape, (edges[1:] + edges[:-1]) / 2, inputs, outputs, tails, inverse_tails)


def _edges(rows: float) -> Array:
    even = np.linspace(0, 1, 1 + min(max(math.isqrt(round(2 * rows)), FEWEST_BINS), MOST_BINS))
    chebyshev: Array = (1 - np.cos(np.pi * even)) / 2
    return TAIL_FOCUS * chebyshev + (1 - TAIL_FOCUS) * even


def _binned(measure: Measure, edges: Array) -> tuple[Array, Array]:
    """The mean of each column's quantile function in each bin, and its slope across the bin."""
    means, spacings = np.empty((2, measure.dim, len(edges) - 1))
    for j, column in enumerate(measure.points.T):
        order = column.argsort()
        values, shares = column[order], measure.probabilities[order]
        origin, levels = values[len(values) // 2], np.append(0, shares.cumsum())
        integrals = np.interp(edges, levels, np.append(0, (shares * (values - origin)).cumsum()))
        means[j] = origin + np.diff(integrals) / np.diff(edges)
        spacings[j] = np.diff(np.interp(edges, levels[1:] - shares / 2, values)) / np.diff(edges)
    return np.maximum.accumulate(means, axis=1), spacings


def _posterior_mean(
    bins: _Bins, edges: Array, sizes: tuple[float, float], simplest: Shape
) -> tuple[Shape, Array]:
    """T(a), averaged over the priors up to the simplest shape that the evidence allows."""
    parts = map(_Bins._make, zip(*(blocks(array, BLOCK_COLUMNS) for array in bins), strict=True))
    found = [list(_posteriors(part, edges, sizes, simplest)) for part in parts]
    shapes = np.array([shape for shape, _, _ in found[0]])
    evidence = np.hstack([[log_likelihood for _, log_likelihood, _ in part] for part in found])
    fits = np.hstack([[fit for _, _, fit in part] for part in found])

    mixtures = {shape: _mixture(evidence[shapes <= shape], shapes) for shape in np.unique(shapes)}
    best = max(total for total, _ in mixtures.values())
    shape = min(shape for shape, (total, _) in mixtures.items() if total > best - EVIDENCE)
    return Shape(shape), np.einsum("pj,pjk->jk", mixtures[shape][1], fits[shapes <= shape])


def _mixture(evidence: Array, shapes: np.ndarray) -> tuple[float, Array]:
    """Learns the priors' odds by EM. Returns the log evidence, and each column's posterior odds."""
    shapes, peaks = shapes[: len(evidence)], evidence.max(axis=0)
    start = 1 / np.bincount(shapes)[shapes] / len(set(shapes))  # Each shape is as likely.
    likelihoods, odds = np.exp(evidence - peaks), start
    for _ in range(EM_STEPS):
        totals = odds @ likelihoods
        posterior = odds[:, None] * likelihoods / totals
        odds = (posterior.sum(axis=1) + start) / (len(peaks) + 1)
    return float(np.sum(np.log(totals) + peaks)), posterior


def _posteriors(
    bins: _Bins, edges: Array, sizes: tuple[float, float], simplest: Shape
) -> Iterator[tuple[Shape, Array, Array]]:
    """For each prior, its shape, each column's log likelihood, and the posterior mean of T(a)."""
    widths, units = np.diff(edges), _spreads(bins.b, edges)
    gains = units / _spreads(bins.a, edges)
    # Source rows that are tied must all go to one place: the mean of their bins' targets.
    tied = np.abs(bins.a[:, :, None] - bins.a[:, None]) * gains[..., None] < TIED * units[..., None]
    averaging = tied * widths / (tied @ widths)[..., None]
    noise = _bridge(bins.source_spacing * gains / units, edges, sizes[0])
    noise += _bridge(bins.target_spacing / units, edges, sizes[1])
    noise = averaging @ noise @ averaging.mT + TOLERANCE / min(sizes) * np.eye(len(widths))

    a_mean, b_mean = bins.a @ widths[:, None], bins.b @ widths[:, None]
    a, b = (bins.a - a_mean) / units, np.matvec(averaging, bins.b - b_mean) / units
    summing = np.tri(len(widths), len(widths) - 1, -1)  # From rises to centred heights.
    summing -= widths @ summing
    for prior in _priors(a, b, gains, edges, simplest):
        covariance, origin = summing @ prior.covariance @ summing.T, a_mean
        if prior.shape >= Shape.SHIFT:
            covariance, origin = covariance + 1, b_mean
        expected = prior.mean @ summing.T + (origin - b_mean) / units
        solved = np.linalg.solve(covariance + noise, (b - expected)[..., None])[..., 0]
        log_likelihood = (
            -(np.vecdot(b - expected, solved) + np.linalg.slogdet(covariance + noise)[1]) / 2
        )
        yield (
            prior.shape,
            log_likelihood,
            b_mean + units * (expected + np.matvec(covariance, solved)),
        )


def _bridge(spacings: Array, edges: Array, rows: float) -> Array:
    """The covariance of the bins' means."""
    u, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    bridge = np.minimum.outer(u, u) - np.outer(u, u)
    bridge += np.diag(SPACING_NOISE * u * (1 - u) / (widths * rows) - widths / 6)
    return np.asarray(spacings[:, :, None] * spacings[:, None] * bridge / rows)


def _priors(a: Array, b: Array, gains: Array, edges: Array, simplest: Shape) -> Iterator[_Prior]:
    """From the simplest on."""
    runs, rises = np.diff(a), np.diff(b)
    unit_slope = runs[:, :, None] * runs[:, None]
    if simplest == Shape.IDENTITY:
        yield _Prior(Shape.IDENTITY, runs, 0 * unit_slope)
    yield _Prior(Shape.SHIFT, runs, 0 * unit_slope)
    yield _Prior(Shape.GAIN, runs, SMALL_GAIN**2 * unit_slope)
    scaled, any_slope = gains * runs, gains[..., None] ** 2 * unit_slope
    yield _Prior(Shape.GAIN, scaled, any_slope)

    scores = np.array([NormalDist().inv_cdf(u) for u in edges[1:-1]])
    deviations = np.sqrt(np.square(a) @ np.diff(edges))[:, None]
    places = RANK_SHARE * scores + (1 - RANK_SHARE) * (a[:, 1:] + a[:, :-1]) / 2 / deviations
    for length, bend in product(LENGTHS, BENDS):
        kernel = bend**2 * np.exp(-np.square((places[:, :, None] - places[:, None]) / length) / 2)
        yield _Prior(Shape.BEND, runs, unit_slope * (SMALL_GAIN**2 + kernel))
        yield _Prior(Shape.BEND, scaled, any_slope * (1 + kernel))
    # Tears, and ties that are pulled apart, are not smooth.
    rough = ROUGHNESS * rises.clip(0, ROUGHNESS)[..., None] * np.eye(rises.shape[1])
    yield _Prior(Shape.BEND, scaled, any_slope + rough)


def _increasing(inputs: Array, outputs: Array, edges: Array) -> tuple[Array, Array]:
    """The outputs with every slope positive, and the slopes of the tails."""
    gains, runs = _spreads(outputs, edges) / _spreads(inputs, edges), np.diff(inputs)
    rises = np.maximum(np.diff(outputs), LEAST_SLOPE * gains * runs)
    heights = np.pad(rises.cumsum(axis=1), [(0, 0), (1, 0)])
    heights += (outputs - heights) @ np.diff(edges)[:, None]
    runs, rises = runs[:, [0, -1]], rises[:, [0, -1]]
    apart = gains * runs > TIED * _spreads(outputs, edges)
    last_slopes = np.divide(rises, runs, gains.repeat(2, axis=1), where=apart)
    return heights, TAIL_SHARE * last_slopes + (1 - TAIL_SHARE) * gains


def _spreads(bins: Array, edges: Array) -> Array:
    """Each column's mean absolute deviation, as a column vector."""
    widths = np.diff(edges)[:, None]
    return np.asarray(np.abs(bins - bins @ widths) @ widths)
