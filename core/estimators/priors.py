"""What a column's curve may look like: Gaussian priors on its rises from one bin to the next."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from semidual.core.arrays import Array
from semidual.core.estimators.bins import Grid

SMALL_GAIN = 0.2  # The spread of a gain that is close to one.
# For each Gaussian process: the standard deviations of the column over which the slope changes,
# and the share of itself by which it does.
BENDS = ((2, 0.1), (1, 0.5), (0.5, 0.4))
# How far a bin's place is its normal score, and not its value. For skewed columns.
RANK_SHARE = 0.3
FITTED_PRICE = 2  # Nats.
STEEPEST = 20  # Times the overall gain, in a guess at the curve.
ROUGHNESS = 0.3  # The most by which a rough curve's rise is in doubt, in the column's spread.
TIED = 1e-9  # Of a column's spread.


class Shape(IntEnum):
    """What the curves may do."""

    IDENTITY = 0
    SHIFT = 1
    GAIN = 2
    BEND = 3


class Prior(NamedTuple):
    """A mean that was fitted to the column itself has a `price`, in nats."""

    shape: Shape
    mean: Array
    covariance: Array
    price: float = 0


def priors(a: Array, b: Array, grid: Grid, simplest: Shape) -> Iterator[Prior]:
    """From the `simplest` on. `a` and `b` are the centred bin means, in units of b's spread.

    If the curve may be the identity, it only mends another map, and so keeps a gain near one.
    """
    runs, rises = np.diff(a), np.diff(b).clip(0)
    straight = runs / grid.spread(a)
    places = RANK_SHARE * grid.scores + (1 - RANK_SHARE) * a / np.sqrt(grid.mean(a**2))
    places = (places[:, 1:] + places[:, :-1]) / 2

    # Each guess at the curve has a spread of its overall gain, and a price.
    lines = [(runs, SMALL_GAIN, 0.0)]
    curves = []
    if simplest == Shape.IDENTITY:
        yield Prior(Shape.IDENTITY, runs, _around(runs, 0))
    else:
        lines.append((straight, 1, 0))
        curves.append((_exponential(straight, rises, places, grid), 1, FITTED_PRICE))
        if len(a) > 1:  # Columns of one instrument are often bent alike.
            others = (rises.sum(0) - rises + TIED) / (straight.sum(0) - straight + TIED)
            curves.append((straight * others.clip(max=STEEPEST), 1, 0))

    yield Prior(Shape.SHIFT, runs, _around(runs, 0))
    for line, gain, _ in lines:
        yield Prior(Shape.GAIN, line, _around(line, gain**2))
    for length, bend in BENDS:
        kernel = bend**2 * np.exp(-np.square((places[:, :, None] - places[:, None]) / length) / 2)
        for guess, gain, price in [*lines, *curves]:
            yield Prior(Shape.BEND, guess, _around(guess, gain**2 + kernel), price)
    # Tears, and ties that are pulled apart, are not smooth.
    line, gain, _ = lines[-1]
    rough = ROUGHNESS * rises.clip(max=ROUGHNESS)[..., None] * np.eye(rises.shape[1])
    yield Prior(Shape.BEND, line, _around(line, gain**2) + rough)


def _around(rises: Array, relative: Array | float) -> Array:
    """The covariance of rises whose relative errors have this one."""
    return np.asarray(rises[:, :, None] * rises[:, None] * relative)


def _exponential(straight: Array, rises: Array, places: Array, grid: Grid) -> Array:
    """The rises of a curve whose slope grows or fades at a steady rate, as exp and log do."""
    usable = (straight > TIED) & (rises > TIED)
    weights = usable * np.sqrt(grid.edges * (1 - grid.edges))[1:-1] + TIED
    logs = np.log(np.divide(rises, straight, np.ones_like(rises), where=usable))
    places = places - np.average(places, 1, weights, keepdims=True)
    rates = np.vecdot(weights * places, logs) / (np.vecdot(weights * places, places) + TIED)
    guess = straight * np.exp((rates[:, None] * places).clip(max=np.log(STEEPEST)))
    return np.asarray(guess * (np.vecdot(weights, rises) / np.vecdot(weights, guess))[:, None])
