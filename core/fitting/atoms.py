"""Which moved rows go to each of the target's atoms, and the flat stretches that take them."""

from typing import NamedTuple

import numpy as np

from semidual.core.arrays import Array
from semidual.core.estimators.curves import Curves
from semidual.core.maps.stages import Monotone
from semidual.core.measure.domain import Domain
from semidual.core.measure.measure import Measure

SAME_SHARE = 3  # Standard errors within which an atom has the same share in both samples.
RESOLUTION = 1e-6  # Of a column's spread. Values that are closer may differ by rounding alone.


class Column:
    """One column's distinct values, and the share of the rows up to and including each."""

    def __init__(self, measure: Measure, j: int) -> None:
        self.step = RESOLUTION * np.sqrt(measure.variances[j]) or 1
        cells = np.round((measure.points[:, j] - measure.mean[j]) / self.step)
        _, firsts, inverse = np.unique(cells, return_index=True, return_inverse=True)
        self.values = measure.points[firsts, j]
        self.levels = np.append(0, np.bincount(inverse, measure.probabilities).cumsum())

    def span(self, value: float) -> Array:
        """The levels between which the rows have this value."""
        return np.asarray(
            self.levels[self.values.searchsorted(value + np.array([-1, 1]) * self.step)]
        )

    def cut(self, level: float) -> tuple[float, float]:
        """The threshold that comes nearest to parting the rows at this level, and its own level."""
        index = np.abs(self.levels - level).argmin()
        padded = np.concatenate([[-np.inf], self.values, [np.inf]])
        return (padded[index] + padded[index + 1]) / 2, self.levels[index]

    def quantiles(self, levels: Array) -> Array:
        return np.asarray(self.values[np.searchsorted(self.levels[1:-1], levels)])


class Flat(NamedTuple):
    """Moved values from `start` to `end` go to an `atom`."""

    start: float
    end: float
    atom: float


def atom_levels(
    source: Measure, target: Measure, domains: tuple[Domain, Domain]
) -> tuple[dict[int, dict[float, Array]], np.ndarray]:
    """The levels that each of the target's atoms takes, and the columns whose own atoms must part.

    Where the source has an atom of about the same share, that is taken whole, so zeros stay zeros.
    """
    spans, parting = {}, np.zeros(source.dim, bool)
    for j in range(source.dim):
        if not any(len(domain.atoms_of(j)) for domain in domains):
            continue
        of_source, of_target = Column(source, j), Column(target, j)
        own = np.concatenate([[0, 1], *map(of_source.span, domains[0].atoms_of(j))])
        spans[j] = {atom: of_target.span(atom) for atom in domains[1].atoms_of(j)}
        for levels in spans[j].values():
            nearest = own[np.abs(own - levels[:, None]).argmin(axis=1)]
            inner = (nearest > RESOLUTION) & (nearest < 1 - RESOLUTION)
            np.copyto(levels, nearest, where=inner & same_share(nearest, levels, source, target))
        kept = np.array([[np.nan, np.nan], *spans[j].values()])
        parting[j] = any(
            not ((kept[:, 0] <= low + RESOLUTION) & (high - RESOLUTION <= kept[:, 1])).any()
            for low, high in own[2:].reshape(-1, 2)
        )
    return spans, parting & (target.variances > 0)


def same_share(first: Array, second: Array, source: Measure, target: Measure) -> np.ndarray:
    share = ((first + second) / 2).clip(0, 1)
    variance = share * (1 - share) * (1 / source.effective_size + 1 / target.effective_size)
    return np.asarray(np.abs(first - second) <= SAME_SHARE * np.sqrt(variance) + RESOLUTION)


def with_flats(
    curves: Curves, flats: dict[int, list[Flat]], target: Measure, domain: Domain
) -> Monotone:
    """The curves, flat where they are to reach an atom, and inside the target's bounds."""
    knots, tails = list(np.stack([curves.inputs, curves.outputs], axis=2)), curves.tails.copy()
    for j, stretches in flats.items():
        knots[j] = _knots(curves, j, stretches, Column(target, j), domain)
        tails[j, 0] *= not any(flat.start == -np.inf for flat in stretches)
        tails[j, 1] *= not any(flat.end == np.inf for flat in stretches)
    most = max(map(len, knots))
    padded = np.array([np.pad(rows, [(0, most - len(rows)), (0, 0)], "edge") for rows in knots])
    return Monotone(padded[..., 0], padded[..., 1], tails)


def _knots(curves: Curves, j: int, flats: list[Flat], target: Column, domain: Domain) -> Array:
    """One column's curve, as rows of an input and an output."""
    x, y = curves.inputs[j], curves.outputs[j]
    floor, ceiling = np.full(len(x), domain.low[j]), np.full(len(x), domain.high[j])
    outside, corners = np.ones(len(x), bool), []
    for start, end, atom in flats:
        # Beside an atom, the curve goes on from the target's next value.
        below = target.values[target.values < atom - target.step].max(initial=-np.inf)
        above = target.values[target.values > atom + target.step].min(initial=np.inf)
        corners += [(start, below), (start, atom), (end, atom), (end, above)]
        outside &= (x < start) | (x > end)
        floor, ceiling = (
            np.fmax(floor, np.where(x > end, above, np.nan)),
            np.fmin(ceiling, np.where(x < start, below, np.nan)),
        )
    # Where the curve is impossible, the target's own quantile stands in.
    y = np.where((y < floor) | (y > ceiling), target.quantiles(curves.levels), y)
    y = np.fmin(np.fmax(y, floor), ceiling)
    rows = np.array([*zip(x[outside], y[outside], strict=True), *corners])
    rows = rows[np.isfinite(rows).all(axis=1)]
    return np.sort(rows, axis=0) if len(rows) else np.array([[x[0], flats[0].atom]])
