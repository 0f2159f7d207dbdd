"""Which columns of a table are coordinates, and their values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from semidual.core.arrays import Array
from semidual.core.choices import Transform
from semidual.core.errors import InvalidInput
from semidual.core.tables import numbers
from semidual.core.tables.table import Dialect, Options, Table

INDEX_NAME = re.compile(r"|Unnamed: \d+|__index_level_\d+__|\.\.\.\d+")
ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|idx|index)|row)|.*[a-z](Id|ID)")
LARGEST = 1e100  # Beyond this, squares and their sums overflow.


@dataclass(frozen=True)
class Features:
    points: Array
    columns: list[int]  # Where the coordinates stand in the table.
    names: list[str] | None
    ignored: list[str]
    kept: np.ndarray | None  # Which rows these are, if some were dropped.
    weights: Array | None = None

    @property
    def dropped_rows(self) -> int:
        return 0 if self.kept is None else len(self.kept) - len(self.points)


def extract(
    table: Table,
    wanted: Sequence[str] | None = None,
    drop: bool = False,
    weights: str | None = None,
) -> Features:
    """The `wanted` columns, or else all that hold measurements. `drop` skips unreadable rows.

    The column of `weights` is no feature, and rows that weigh nothing are left out.
    """
    weighing = [] if weights is None else match(table.labels, [weights], "The table")
    chosen = feature_columns(table) if wanted is None else match(table.labels, wanted, "The table")
    columns = [j for j in chosen if j not in weighing]
    if not columns:
        raise InvalidInput(
            "No column holds numbers, other than ids. Separate the columns with commas, "
            "semicolons or tabs, or choose them with `columns`."
        )
    names = [table.label(j) for j in columns] if table.names else None
    match(names or [], names or [], "The table")

    if isinstance(table.cells, np.ndarray):
        points = table.cells if columns == list(range(table.width)) else table.cells[:, columns]
    else:
        points = np.empty((len(table.cells), len(columns)))
        for position, j in enumerate(columns):
            points[:, position] = _values(table, j).to_numpy()

    values = _weights(table, weighing[0], drop) if weighing else None
    kept = np.ones(len(points), bool) if values is None else values > 0
    if not -LARGEST < points.min(initial=0) <= points.max(initial=0) < LARGEST:
        good = np.abs(points) < LARGEST
        bad = kept & ~good.all(axis=1)
        kept &= ~bad
        if bad.any() and not (drop and kept.any()):
            row = int(bad.argmax())
            raise InvalidInput(_bad_cell(table, row, columns[good[row].argmin()], int(bad.sum())))
    if not kept.any():
        raise InvalidInput(
            "No row has a weight above zero." if len(kept) else "The table has no rows."
        )
    ignored = [table.label(j) for j in sorted(set(range(table.width)) - {*columns, *weighing})]
    if kept.all():
        return Features(points, columns, names, ignored, None, values)
    return Features(
        points[kept], columns, names, ignored, kept, None if values is None else values[kept]
    )


def _weights(table: Table, column: int, drop: bool) -> Array:
    """With `drop`, a weight that cannot be read counts as zero."""
    values: Array = _values(table, column).to_numpy()
    unreadable = ~(np.abs(values) < LARGEST)
    if (refused := (values < 0) | (unreadable & (not drop))).any():
        row = int(refused.argmax())
        fault = "is negative" if values[row] < 0 else "is missing, or not a usable number"
        raise InvalidInput(
            f"The weight in {table.place(row, column)} {fault}. Give every row a weight of zero "
            "or more; zero leaves the row out."
        )
    return np.where(unreadable, 0, values)


def for_map(table: Table, names: list[str] | None, dim: int, options: Options) -> Features:
    """A map's coordinates in a table: by name if both have names, or else by position."""
    if table.flat and dim > 1:
        raise InvalidInput(f"The map takes rows of {dim} numbers. Send [[…]], and not […].")
    wanted = options.columns or (names if table.names else None)
    if names and options.columns and table.names:
        wanted = _in_order_of(names, options.columns)
    if not wanted and not table.names and table.width == dim:
        wanted = [table.label(j) for j in range(dim)]
    features = extract(table, wanted, options.drop_bad_rows)
    if len(features.columns) != dim:
        raise InvalidInput(
            f"The map has dimension {dim}, but the points have {len(features.columns)} numeric "
            "columns. Choose the right ones with `columns`."
        )
    return features


def _in_order_of(names: list[str], chosen: Sequence[str]) -> Sequence[str]:
    """The map's own names line up by name. Other names stand in for them by position."""
    same = sorted(n.strip().casefold() for n in chosen) == sorted(n.casefold() for n in names)
    return names if same else chosen


def labels(names: Sequence[str] | None, dim: int) -> list[str]:
    """How messages refer to features: by name, or else by number from 1."""
    return list(names or map(str, range(1, dim + 1)))


def check_transformable(
    points: Array, transform: Transform, names: Sequence[str] | None, owner: str
) -> None:
    if transform == "log1p" and points.min() <= -1:
        row, j = divmod(int((points <= -1).argmax()), points.shape[1])
        raise InvalidInput(
            f"In {owner}, row {row + 1}, column {labels(names, points.shape[1])[j]!r} holds "
            f"{points[row, j]:g}, but log1p needs values above −1. Fix it, or fit with the "
            "transform asinh."
        )


def match(names: Sequence[str], wanted: Sequence[str], owner: str) -> list[int]:
    """Where each wanted name stands. Letter case counts only between names that need it."""
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        exact.setdefault(name.strip(), []).append(position)
        loose.setdefault(name.strip().casefold(), []).append(position)
    found = [exact.get(name.strip()) or loose.get(name.strip().casefold(), []) for name in wanted]
    if missing := [name for name, hits in zip(wanted, found, strict=True) if not hits]:
        raise InvalidInput(f"{owner} has no column {_listed(missing)}. It has {_listed(names)}.")
    if twice := [name for name, hits in zip(wanted, found, strict=True) if len(hits) > 1]:
        raise InvalidInput(f"{owner} has several columns named {twice[0]!r}. Rename one.")
    positions = [hits[0] for hits in found]
    if len(set(positions)) < len(positions):
        raise InvalidInput(f"{_listed(wanted)} name a column twice.")
    return positions


def align(
    source: Sequence[str] | None, target: Sequence[str] | None, dims: tuple[int, int]
) -> list[int]:
    """The order in which the target's columns line up with the source's."""
    if source and target:
        match(source, target, "The source")
        return match(target, source, "The target")
    if dims[0] != dims[1]:
        raise InvalidInput(
            f"The source has {dims[0]} columns and the target has {dims[1]}. "
            "Both need the same dimension; choose them with `columns`."
        )
    return list(range(dims[0]))


def feature_columns(table: Table) -> list[int]:
    """The columns that are mostly numbers, other than an index or ids."""
    return [j for j in range(table.width) if _is_feature(table, j)]


def _is_feature(table: Table, j: int) -> bool:
    name = table.names[j].strip() if table.names else None
    if name is not None and INDEX_NAME.fullmatch(name) and j == 0:
        return False
    if name is None and isinstance(table.cells, np.ndarray):
        return True
    column = table.frame.to_series(j)
    if column.dtype == pl.String:
        if not numbers.is_numeric(column) or _is_zero_padded(column):
            return False
    elif not column.dtype.is_numeric() or column.null_count() == len(column) > 0:
        return False
    if name is not None and (ID_NAME.fullmatch(name) or INDEX_NAME.fullmatch(name)):
        values = _values(table, j)
        return not (values == values.floor()).all()
    return True


def _is_zero_padded(column: pl.Series) -> bool:
    """Codes such as 007. Shuffled ones may pad only a few, so every cell is looked at."""
    if not all((cell or "0").strip().isdigit() for cell in column.head(20).to_list()):
        return False
    return column.str.contains(r"^\s*0[0-9]").any() and not column.str.contains("[.,]").any()


def _values(table: Table, j: int) -> pl.Series:
    column = table.frame.to_series(j)
    if column.dtype == pl.String:
        return numbers.parse(column, (table.dialect or Dialect()).decimal_mark)
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        raise InvalidInput(f"Column {table.label(j)!r} holds {column.dtype}, and not numbers.")
    return column.cast(pl.Float64)


def _bad_cell(table: Table, row: int, column: int, bad_rows: int) -> str:
    cell = table.cells[row, column]
    text = "" if cell is None else str(cell).strip()[:40]
    fault = f"holds {text!r}, which is not a usable number" if text else "is empty"
    remedy = "Fix it"
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}([.,]\d{3})+", text):
        fault = f"holds {text!r}, where the mark could separate decimals or thousands"
        remedy = "Save it with decimal points and no thousands separators"
    elif row == 0 and table.names is None and table.lines is not None:
        remedy = "If that row is the header, set `header`. Otherwise fix it"
    return (
        f"The cell in {table.place(row, column)} {fault}. {remedy}, leave the column out with "
        f"`columns`, or set `drop_bad_rows` to skip such rows ({bad_rows:,} in all)."
    )


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:50]) for name in names[:20]) + ", …" * (len(names) > 20)
