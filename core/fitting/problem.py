"""Two tables, made ready for a fit."""

from dataclasses import dataclass, field, replace

import numpy as np

from semidual.core.arrays import Array, blocks
from semidual.core.choices import Cost, Side, Transform
from semidual.core.maps.transport import AS_GIVEN, Transport, in_units, transformed
from semidual.core.measure.domain import Domain
from semidual.core.measure.measure import Measure
from semidual.core.measure.outliers import fences
from semidual.core.measure.scale import natural_scale
from semidual.core.measure.split import Sample, Split
from semidual.core.reports import Outlier
from semidual.core.spec.experiment import Spec
from semidual.core.tables.features import check_transformable, labels

MOST_NAMED_OUTLIERS = 20  # Of each sample.


@dataclass(frozen=True)
class Problem:
    """Two split samples in the units of the cost. `units` leads there from the user's own, which
    are those of the `domains`."""

    source: Split
    target: Split
    domains: tuple[Domain, Domain]
    units: Transport = AS_GIVEN
    columns: list[str] | None = None
    outliers: list[Outlier] = field(default_factory=list)
    cost: Cost = "euclidean"
    transform: Transform = "none"
    cofactor: float | None = None
    keep_shares: bool = False

    @staticmethod
    def of_tables(
        source: Measure, target: Measure, columns: list[str] | None, spec: Spec
    ) -> "Problem":
        # The target alone sets the scale, so that all batches of a correction have the same.
        transform, cofactor = (
            natural_scale(target.points)
            if spec.transform == "auto"
            else (spec.transform, spec.cofactor)
        )
        for side, table in [("source", source), ("target", target)]:
            check_transformable(table.points, transform, columns, f"the {side}")
        rng = np.random.default_rng(spec.seed)
        x, y = Split.of(source, rng), Split.of(target, rng)
        domains = Domain.of(x.whole), Domain.of(y.whole)

        units = transformed(transform, cofactor, source.dim)
        x, y = _converted(x, units), _converted(y, units)
        of_source, of_target = fences(x.whole.points, y.whole.points)
        outliers = _draw_in(x, of_source, source, "source", units, columns)
        outliers += _draw_in(y, of_target, target, "target", units, columns)
        if spec.cost == "standardized":
            pooled = (x.whole.variances + y.whole.variances) / 2
            scale = in_units(np.sqrt(np.where(pooled > 0, pooled, 1)))
            x, y, units = _converted(x, scale), _converted(y, scale), units.then(scale)
        choices = spec.cost, transform, cofactor if transform == "asinh" else None, spec.keep_shares
        return Problem(x, y, domains, units, columns, outliers, *choices)

    @property
    def cost_domains(self) -> tuple[Domain, Domain]:
        of_source, of_target = (domain.converted(self.units) for domain in self.domains)
        return of_source, of_target

    def subsample(self, n: int, m: int, rng: np.random.Generator) -> "Problem":
        source, target = self.source.subsample(n, rng), self.target.subsample(m, rng)
        return replace(self, source=source, target=target)


def _converted(split: Split, units: Transport) -> Split:
    """In place, since the array may be large."""
    for block in blocks(split.whole.points):
        block[:] = units(block)
    return Split.of_shuffled(Sample(split.whole.points, split.whole.weights))


def _draw_in(
    split: Split,
    fence: Array,
    table: Measure,
    side: Side,
    units: Transport,
    columns: list[str] | None,
) -> list[Outlier]:
    """Clips the split's outliers in place, and finds them in the user's table."""
    points, names = split.whole.points, labels(columns, table.dim)
    low, high = fence
    if np.all((low == points.min(axis=0)) & (high == points.max(axis=0))):
        return []
    points.clip(low, high, out=points)

    def far(block: Array) -> np.ndarray:
        rounding = 1e-9 * (high - low)
        return np.asarray((block < low - rounding) | (block > high + rounding))

    cells = np.argwhere(np.vstack([far(units(block)) for block in blocks(table.points)]))
    return [
        Outlier(side=side, row=int(row) + 1, column=names[j], value=table.points[row, j])
        for row, j in cells[:MOST_NAMED_OUTLIERS]
    ]
