"""A user's own ground truth: two tables that are paired row by row."""

from dataclasses import dataclass
from typing import Protocol

from semidual.core.arrays import Array
from semidual.core.errors import InvalidInput
from semidual.core.measure.measure import Measure
from semidual.core.tables.features import listed, match


@dataclass(frozen=True)
class Paired:
    """Test points, and their true images."""

    points: Measure
    images: Array


class Half(Protocol):
    """What must be known of each of the two tables."""

    @property
    def rows(self) -> int: ...
    @property
    def dropped_rows(self) -> int: ...
    @property
    def dim(self) -> int: ...
    @property
    def columns(self) -> list[str] | None: ...


def pair_up(points: Half, mapped: Half, columns: list[str] | None, dim: int) -> list[list[int]]:
    """For each table, the order in which its columns line up with the samples' `columns`."""
    halves = {"truth.points": points, "truth.mapped": mapped}
    for name, half in halves.items():
        if half.dropped_rows:
            raise InvalidInput(
                f"{name} lost {half.dropped_rows:,} of its rows to drop_bad_rows, so they may no "
                "longer pair up. Remove those rows from both tables."
            )
    if points.rows != mapped.rows:
        raise InvalidInput(
            f"truth.points has {points.rows:,} rows and truth.mapped has {mapped.rows:,}. "
            "They must be paired row by row."
        )
    return [_order(name, half, columns or points.columns, dim) for name, half in halves.items()]


def _order(name: str, half: Half, columns: list[str] | None, dim: int) -> list[int]:
    if half.dim != dim:
        own, wanted = (f" ({listed(names)})" if names else "" for names in (half.columns, columns))
        raise InvalidInput(
            f"{name} has {half.dim} columns{own}, and the samples have {dim}{wanted}. "
            "Both need the same; choose them with `columns`."
        )
    return match(half.columns, columns, name) if half.columns and columns else list(range(dim))
