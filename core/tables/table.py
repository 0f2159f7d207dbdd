"""What a file holds, once its format is out of the way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from semidual.core.arrays import Array
from semidual.core.errors import InvalidInput
from semidual.core.limits import Limits
from semidual.core.tables import numbers
from semidual.core.tables.media import Format


@dataclass(frozen=True)
class Options:
    """The answers to what a file can leave ambiguous."""

    columns: Sequence[str] | None = None
    header: bool | None = None
    sheet: str | None = None
    drop_bad_rows: bool = False
    matrix: str | None = None  # Of an AnnData: "X", a layer or an obsm key.


@dataclass(frozen=True)
class Dialect:
    """How a text table was written, so that the answer can be written alike."""

    separator: str = ","
    decimal_mark: str | None = None
    bom: bool = False
    tsv: bool = False  # It was sent as TSV. A file that is called CSV may have tabs too.


@dataclass(frozen=True)
class Origin:
    """A file that holds more than its table, kept so that the answer holds the rest too."""

    format: Format
    data: bytes = field(repr=False)
    limits: Limits  # Those under which it was read, and is read again.
    matrix: str | None = None


@dataclass(frozen=True)
class Table:
    """Cells as they came: a frame of columns, or a matrix if the format has only numbers.

    `names` is the header, if there is one. `lines` is each row's number in the user's file, where
    that is not simply its position. Where the format says which columns are no features,
    `set_aside` has them with their reasons, and all others are features.
    """

    cells: pl.DataFrame | Array
    names: list[str] | None = None
    lines: np.ndarray | None = None
    dialect: Dialect | None = None
    flat: bool = field(default=False, kw_only=True)  # It came as a one-dimensional array.
    records: bool = field(default=False, kw_only=True)  # It came as a JSON list of objects.
    sheets: Sequence[str] = field(default=(), kw_only=True)  # Its own, then the workbook's others.
    set_aside: Mapping[int, str] | None = field(default=None, kw_only=True)
    origin: Origin | None = field(default=None, kw_only=True)
    taken: np.ndarray | None = field(default=None, kw_only=True)  # Its rows in the whole table.

    @property
    def width(self) -> int:
        return int(self.cells.shape[1])

    @cached_property
    def frame(self) -> pl.DataFrame:
        if isinstance(self.cells, pl.DataFrame):
            return self.cells
        return pl.from_numpy(self.cells, orient="row")

    def label(self, column: int) -> str:
        """How messages and options refer to a column: by name, or else by number from 1."""
        return (self.names[column].strip() if self.names else "") or str(column + 1)

    @property
    def labels(self) -> list[str]:
        return [self.label(j) for j in range(self.width)]

    def values(self, column: int) -> pl.Series:
        """As floats, with null for what is unreadable."""
        cells = self.frame.to_series(column)
        if cells.dtype in (pl.String, pl.Categorical, pl.Enum):
            return numbers.parse(cells.cast(pl.String), (self.dialect or Dialect()).decimal_mark)
        if not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
            raise InvalidInput(
                f"Column {self.label(column)!r} holds {cells.dtype}, and not numbers."
            )
        return cells.cast(pl.Float64)

    @property
    def positions(self) -> np.ndarray:
        """Where each row stands in the whole table, counted from 0."""
        return np.arange(len(self.cells)) if self.taken is None else self.taken

    def positions_of(self, kept: np.ndarray | None) -> np.ndarray:
        return self.positions if kept is None else self.positions[kept]

    def take(self, rows: np.ndarray) -> Self:
        """The rows with these numbers. Messages still name them as the user's file does."""
        return replace(self, cells=self.cells[rows], taken=self.positions[rows])

    def place(self, row: int, column: int) -> str:
        row = int(self.positions[row])
        line = row + 1 if self.lines is None else int(self.lines[row])
        among_data = f" (data row {row + 1})" if line != row + 1 else ""
        label = repr(self.label(column)) if self.names else self.label(column)
        return f"row {line}{among_data}, column {label}"

    def with_points(self, columns: list[int], points: Array, kept: np.ndarray | None) -> Self:
        """The table's `kept` rows, with `points` in place of `columns`."""
        if isinstance(self.cells, np.ndarray):
            if columns == list(range(self.width)):
                return replace(self, cells=points)
            matrix = self.cells.copy() if kept is None else self.cells[kept]
            matrix[:, columns] = points
            return replace(self, cells=matrix)
        frame = self.cells if kept is None else self.cells.filter(kept)
        moved = pl.from_numpy(points, schema=[frame.columns[j] for j in columns], orient="row")
        return replace(self, cells=frame.with_columns(moved))
