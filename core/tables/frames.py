"""Tables in memory: arrays, and pandas or polars data frames."""

from typing import Any

import numpy as np
import polars as pl

from semidual.core.errors import InvalidInput
from semidual.core.tables.matrices import from_array
from semidual.core.tables.table import Table


def as_table(data: Any) -> Table:
    if isinstance(data, pl.DataFrame):
        return Table(data, data.columns)
    if not hasattr(data, "iloc"):
        try:
            return from_array(np.asarray(data))
        except InvalidInput:
            raise
        except ValueError as error:
            raise InvalidInput("The rows differ in length. Give one row for each point.") from error
    data = data.to_frame() if data.ndim == 1 else data
    columns = [_from_pandas(str(j), data.iloc[:, j]) for j in range(data.shape[1])]
    unnamed = list(data.columns) == list(range(data.shape[1]))
    return Table(pl.DataFrame(columns), None if unnamed else [str(name) for name in data.columns])


def like(data: Any, columns: list[int], points: np.ndarray) -> Any:
    """A copy of `data`, of its own kind, with `points` in place of `columns`."""
    if isinstance(data, pl.DataFrame):
        return Table(data).with_points(columns, points, None).cells
    if not hasattr(data, "iloc"):
        return np.reshape(as_table(data).with_points(columns, points, None).cells, np.shape(data))
    moved = data.to_frame() if data.ndim == 1 else data.copy()
    for j, values in zip(columns, points.T, strict=True):
        moved.isetitem(j, values)
    return moved.iloc[:, 0] if data.ndim == 1 else moved


def _from_pandas(name: str, column: Any) -> pl.Series:
    """Polars' own conversion needs pyarrow. Only numbers and text matter here."""
    if column.dtype.kind in "iuf":
        return pl.Series(name, column.to_numpy(float, na_value=np.nan), nan_to_null=True)
    if column.dtype.name == "category":
        return pl.Series(name, [None] * len(column))
    return pl.Series(name, column.astype(str).where(column.notna(), "").tolist(), pl.String)
