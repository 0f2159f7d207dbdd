"""Two tables, made ready for a fit."""

from dataclasses import dataclass, replace

import numpy as np

from semidual.core.arrays import blocks
from semidual.core.choices import Cost
from semidual.core.fitting.shares import Reweighting
from semidual.core.maps.stages import Chain
from semidual.core.maps.transport import Transport, in_units
from semidual.core.measure.measure import Measure
from semidual.core.measure.split import Sample, Split
from semidual.core.spec.experiment import Spec

AS_GIVEN = Transport(Chain(), Chain())


@dataclass(frozen=True)
class Problem:
    """Two split samples in the units of the cost. `units` leads there from the user's own."""

    source: Split
    target: Split
    units: Transport = AS_GIVEN
    columns: list[str] | None = None
    cost: Cost = "euclidean"
    keep_shares: bool = False

    @staticmethod
    def of_tables(
        source: Measure, target: Measure, columns: list[str] | None, spec: Spec
    ) -> "Problem":
        rng = np.random.default_rng(spec.seed)
        x, y = Split.of(source, rng), Split.of(target, rng)
        units = AS_GIVEN
        if spec.cost == "standardized":
            pooled = (x.whole.variances + y.whole.variances) / 2
            units = in_units(np.sqrt(np.where(pooled > 0, pooled, 1)))
            x, y = _converted(x, units), _converted(y, units)
        if spec.keep_shares:
            weights = y.whole.weights * Reweighting(x.seen, y.seen).factors(y.whole.points)
            y = Split.of_shuffled(Sample(y.whole.points, weights))
        return Problem(x, y, units, columns, spec.cost, spec.keep_shares)

    def subsample(self, n: int, m: int, rng: np.random.Generator) -> "Problem":
        return replace(
            self, source=self.source.subsample(n, rng), target=self.target.subsample(m, rng)
        )


def _converted(split: Split, units: Transport) -> Split:
    """In place, since the array may be large."""
    for block in blocks(split.whole.points):
        block[:] = units(block)
    return Split.of_shuffled(Sample(split.whole.points, split.whole.weights))
