"""The one split of a table's rows, after its copies are merged and it is shuffled:

    | test | validation | training |
           |--------- seen --------|

Maps learn from the training rows, and are chosen on the validation rows. After that they learn from
those too, but for a small reserve that settles the last choice. The test rows are only measured.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from semidual.core.arrays import Array
from semidual.core.errors import InvalidInput
from semidual.core.measure.copies import without_copies
from semidual.core.measure.measure import Measure

TEST_SHARE, MOST_TEST_ROWS = 0.1, 4000
VALIDATION_SHARE, MOST_VALIDATION_ROWS = 0.2, 2000  # The share is of the seen rows.
RESERVE_SHARE = 0.05  # Of the validation rows.
SAMPLER_ROWS = 50_000  # Drawn once from a sampler, for its moments and its validation rows.

Sampler = Callable[[int, np.random.Generator], Array]


@dataclass(frozen=True, eq=False)
class Sample(Measure):
    """The rows that an estimator sees: independent, and in random order.

    A `sampler` gives as many more as are wanted.
    """

    sampler: Sampler | None = None

    @staticmethod
    def drawn(sampler: Sampler, rng: np.random.Generator) -> "Sample":
        return Sample(sampler(SAMPLER_ROWS, rng), np.ones(SAMPLER_ROWS), sampler)

    @staticmethod
    def independent(points: Array) -> "Sample":
        """Of rows that were drawn one by one, and so need no merging or shuffling."""
        return Sample(points, np.ones(len(points)))

    @property
    def evidence(self) -> float:
        return math.inf if self.sampler else self.effective_size

    @property
    def validation(self) -> Measure:
        return self[: min(math.ceil(VALIDATION_SHARE * len(self)), MOST_VALIDATION_ROWS)]

    @property
    def reserve(self) -> Measure:
        return self[: math.ceil(RESERVE_SHARE * len(self.validation))]

    @property
    def training(self) -> Measure:
        return self[len(self.validation) :]


@dataclass(frozen=True)
class Split:
    """`whole` has every row that a closed-form map may use, once it has been measured."""

    seen: Sample
    test: Measure
    whole: Sample

    @staticmethod
    def of(table: Measure, rng: np.random.Generator) -> "Split":
        """It holds one new array, of which the parts are views."""
        rows, weights = without_copies(table)
        order = rng.permutation(len(rows))
        return Split.of_shuffled(Sample(table.points[rows[order]], weights[order]))

    @staticmethod
    def of_shuffled(whole: Sample) -> "Split":
        cut = min(int(TEST_SHARE * len(whole)), MOST_TEST_ROWS)
        return Split(Sample(whole.points[cut:], whole.weights[cut:]), whole[:cut], whole)

    def subsample(self, size: int, rng: np.random.Generator) -> "Split":
        """With only `size` of the seen rows, which keep their weights."""
        if size > len(self.seen):
            raise InvalidInput(
                f"Without its copies and test rows, a dataset has only {len(self.seen):,} rows. "
                "Lower sample_sizes."
            )
        rows = rng.choice(len(self.seen), size, replace=False)
        sample = Sample(self.seen.points[rows], self.seen.weights[rows])
        return replace(self, seen=sample, whole=sample)
