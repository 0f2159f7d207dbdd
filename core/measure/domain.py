"""Which values a table's columns can take: their bounds, and the atoms at which rows pile up.

A bound is zero, or a pile-up at a column's end. Where a sample merely ends, there is none.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from semidual.core.arrays import Array
from semidual.core.measure.measure import Measure

NEAR_ZERO = 1  # Standard deviations within which a column that is never negative is bounded.
ATOM_ROWS = 8  # The fewest that make a pile-up.
PILE_UP = 5  # Times as many as either neighbouring value has.
INNER_ATOM_SHARE = 0.05  # Away from the ends, smaller heaps come from rounding.
MOST_CATEGORIES, CATEGORY_SHARE = 5, 0.02  # With so few values, all this common, each is an atom.
LATTICE_SHARE = 0.9  # So are such values where they hold this much together, as small counts do.


@dataclass(frozen=True)
class Domain:
    """Each array has a table's columns, and NaN for none. `atoms` has as many rows as needed."""

    low: Array
    high: Array
    atoms: Array

    @staticmethod
    def of(measure: Measure) -> "Domain":
        low, high, atoms = zip(*map(_read, measure.points.T), strict=True)
        rows = np.array(list(zip_longest(*atoms, fillvalue=np.nan))).reshape(-1, measure.dim)
        return Domain(np.array(low), np.array(high), rows)

    def converted(self, convert: Callable[[Array], Array]) -> "Domain":
        """After an increasing function of each column."""
        rows = convert(np.vstack([self.low, self.high, self.atoms]))
        return Domain(rows[0], rows[1], rows[2:])

    @property
    def restricted(self) -> np.ndarray:
        """For each column, whether it has a bound or an atom."""
        return np.asarray(np.isfinite(np.vstack([self.low, self.high, self.atoms])).any(axis=0))

    def atoms_of(self, column: int) -> Array:
        return np.extract(np.isfinite(self.atoms[:, column]), self.atoms[:, column])


def _read(column: Array) -> tuple[float, float, Array]:
    """One column's bounds and atoms."""
    values, counts = np.unique(column, return_counts=True)
    if len(values) == 1:
        return np.nan, np.nan, values[:0]
    shares, padded = counts / len(column), np.pad(counts, 1)
    if len(values) == 2 or (len(values) <= MOST_CATEGORIES and shares.min() >= CATEGORY_SHARE):
        return values[0], values[-1], values

    atoms = counts > PILE_UP * np.maximum(padded[:-2], padded[2:])
    atoms[1:-1] &= shares[1:-1] >= INNER_ATOM_SHARE
    atoms[0] |= values[0] == 0
    common = (shares >= CATEGORY_SHARE) & (counts >= ATOM_ROWS)
    if shares[common].sum() >= LATTICE_SHARE:
        atoms[1:-1] |= common[1:-1]
    atoms &= counts >= ATOM_ROWS
    near_zero = 0 <= values[0] <= NEAR_ZERO * column.std()
    low = values[0] if atoms[0] else 0 if near_zero else np.nan
    return low, values[-1] if atoms[-1] else np.nan, values[atoms]
