"""Row weights as users give them: a column's name, or an array beside the table."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from semidual.core.errors import InvalidInput
from semidual.core.tables.table import Table


def for_each_side(weights: Any, labels: Callable[[int], Sequence[str]]) -> list[Any]:
    """The source's weights and the target's. One name serves each table that has such a column."""
    if weights is None:
        return [None, None]
    if isinstance(weights, str):
        name = weights.strip().casefold()
        found = [name in (label.casefold() for label in labels(side)) for side in (0, 1)]
        if not any(found):
            raise InvalidInput(f"Neither table has a column {weights[:50]!r} to take weights from.")
        return [weights if has else None for has in found]
    if not isinstance(weights, tuple | list) or len(weights) != 2:
        raise InvalidInput(
            "`weights` must be a column's name, or a pair: the source's weights and the target's, "
            "either of which may be None."
        )
    return list(weights)


def with_weights(table: Table, weights: Any) -> tuple[Table, str | None]:
    """The table with its weights in a column, and that column's label."""
    if weights is None or isinstance(weights, str):
        return table, weights
    try:
        values: np.ndarray = np.ma.filled(np.ma.asarray(weights, float), np.nan)
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"The weights must be numbers: {error}.") from error
    if values.shape != (len(table.cells),):
        raise InvalidInput(
            f"The weights have shape {values.shape}, but the table has {len(table.cells):,} rows. "
            "Give one weight for each row."
        )
    name = "weights"
    while name in (label.casefold() for label in table.labels):
        name = f"row {name}"
    if isinstance(table.cells, np.ndarray):
        table = replace(table, cells=np.column_stack([table.cells, values]))
    else:
        table = replace(table, cells=table.cells.with_columns(pl.Series(name, values)))
    table = replace(table, names=table.names and [*table.names, name])
    return table, table.labels[-1]
