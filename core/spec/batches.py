"""What a correction asks of its batches, and which of them is the reference if none is named.

The service and the library both decide it here, on the same rows, and so decide alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semidual.core.errors import InvalidInput
from semidual.core.measure.measure import Measure
from semidual.core.measure.reference import choose_reference
from semidual.core.spec.experiment import FEWEST_ROWS
from semidual.core.tables.features import align

CANDIDATE_ROWS = 3000
CANDIDATE_NUMBERS = 2**25  # In all candidates together.


@dataclass(frozen=True)
class Candidate:
    """A batch's `candidate_rows`, and the names of its columns."""

    rows: Measure
    names: list[str] | None


def candidate_rows(rows: int, dim: int, batches: int) -> np.ndarray:
    """Which rows stand for a batch while the reference is picked."""
    most = np.clip(CANDIDATE_NUMBERS // (dim * batches), FEWEST_ROWS, CANDIDATE_ROWS)
    count = min(rows, int(most))
    return np.arange(count) * rows // count


def pick_reference(candidates: Sequence[Candidate]) -> int:
    """A batch that is too small, or whose columns are not the commonest ones, is passed over."""
    families: list[dict[int, Measure]] = []
    for position, candidate in enumerate(candidates):
        if len(candidate.rows) < FEWEST_ROWS:
            continue
        for family in families:
            if order := _order(candidates[min(family)], candidate):
                rows = candidate.rows
                family[position] = Measure(rows.points[:, order], rows.weights)
                break
        else:
            families.append({position: candidate.rows})
    if not families:
        raise InvalidInput(f"No batch has the {FEWEST_ROWS} rows that a reference needs.")
    largest = max(families, key=len)
    return list(largest)[choose_reference(list(largest.values()))]


def line_up(
    batch: Sequence[str] | None, reference: Sequence[str] | None, dims: tuple[int, int]
) -> list[int]:
    """`align`, in a correction's words."""
    return align(batch, reference, dims, called=("batch", "reference"))


def check_rows(rows: int, owner: str) -> None:
    if rows < FEWEST_ROWS:
        raise InvalidInput(
            f"{owner} has {rows} rows: too few to learn from. It needs at least {FEWEST_ROWS}."
        )


def _order(first: Candidate, other: Candidate) -> list[int] | None:
    try:
        return line_up(first.names, other.names, (first.rows.dim, other.rows.dim))
    except InvalidInput:
        return None
