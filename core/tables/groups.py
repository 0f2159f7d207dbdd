"""Splits a table's rows by the values of one column, such as a batch or a condition."""

import numpy as np
import polars as pl

from semidual.core.errors import InvalidInput
from semidual.core.tables.features import match
from semidual.core.tables.table import Table


def groups(table: Table, column: str) -> dict[str, np.ndarray]:
    """Each value as text, with its row numbers, in order of first appearance. 1.0 reads as "1"."""
    [j] = match(table.labels, [column], "The table")
    text = _as_text(table, j)
    if len(empty := (text == "").arg_true()):
        raise InvalidInput(
            f"The cell in {table.place(empty[0], j)} is empty. Give every row a value there, or "
            f"remove the rows that have none ({len(empty):,} in all)."
        )
    rows = text.to_frame("value").with_row_index("row").group_by("value", maintain_order=True).all()
    return {
        value: members.to_numpy().astype(np.intp)
        for value, members in zip(rows["value"], rows["row"], strict=True)
    }


def _as_text(table: Table, j: int) -> pl.Series:
    cells = table.frame.to_series(j)
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object, pl.Duration):
        raise InvalidInput(
            f"Column {table.label(j)!r} holds {cells.dtype}. Choose one with names or numbers."
        )
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    text = cells.cast(pl.String).fill_null("").str.strip_chars()
    return text.str.replace(r"^(-?\d+)\.0+$", "${1}")
