"""Which columns of a table are coordinates, and their values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from semidual.core.arrays import Array
from semidual.core.choices import Transform
from semidual.core.errors import InvalidInput
from semidual.core.tables import channels, numbers
from semidual.core.tables.roles import left_out
from semidual.core.tables.table import Options, Table

NOT_CHOSEN = "not chosen"
LARGEST = 1e100  # Beyond this, squares and their sums overflow.


@dataclass(frozen=True)
class Features:
    points: Array
    columns: list[int]  # Where the coordinates stand in the table.
    names: list[str] | None
    ignored: dict[str, str]  # The other columns, each with the reason.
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
    exclude: Sequence[str] = (),
) -> Features:
    """The `wanted` columns, or else all that hold measurements. `drop` skips unreadable rows.

    The column of `weights` is no feature, and rows that weigh nothing are left out. Nor are
    the columns in `exclude`, such as a batch or a label, and they are not listed as ignored.
    """
    weighing = [] if weights is None else match(table.labels, [weights], "The table")
    reserved = weighing + [match(table.labels, [name], "The table")[0] for name in exclude]
    if wanted is None:
        reasons = left_out(table)
        chosen = [j for j in range(table.width) if j not in reasons]
    else:
        chosen = match(table.labels, wanted, "The table")
        reasons = dict.fromkeys(sorted(set(range(table.width)) - set(chosen)), NOT_CHOSEN)
    columns = [j for j in chosen if j not in reserved]
    if not columns:
        raise InvalidInput(
            "No column holds numbers, other than ids. Separate the columns with commas, "
            "semicolons or tabs, or choose them with `columns`."
        )
    names = [table.label(j) for j in columns] if table.names else None
    match(names or [], names or [], "The table")
    if names and wanted:
        names = channels.known_as(names, wanted)

    if isinstance(table.cells, np.ndarray):
        points = table.cells if columns == list(range(table.width)) else table.cells[:, columns]
    else:
        points = np.empty((len(table.cells), len(columns)))
        for position, j in enumerate(columns):
            points[:, position] = table.values(j).to_numpy()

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
    ignored = {table.label(j): reason for j, reason in reasons.items() if j not in reserved}
    if kept.all():
        return Features(points, columns, names, ignored, None, values)
    return Features(
        points[kept], columns, names, ignored, kept, None if values is None else values[kept]
    )


def _weights(table: Table, column: int, drop: bool) -> Array:
    """With `drop`, a weight that cannot be read counts as zero."""
    values: Array = table.values(column).to_numpy()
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
    if not wanted and table.names and is_numbering(table.names):
        wanted = [str(j) for j in range(table.width)]
    if not wanted and not table.names and table.width == dim:
        wanted = [table.label(j) for j in range(dim)]
    features = extract(table, wanted, options.drop_bad_rows)
    if len(features.columns) != dim:
        raise InvalidInput(
            f"The map has dimension {dim}, but the points have {len(features.columns)} numeric "
            "columns. Choose the right ones with `columns`."
        )
    return features


def is_numbering(names: Sequence[str] | None) -> bool:
    """Whether they are pandas' default labels 0, 1, …, in any order."""
    return bool(names) and set(names or ()) == set(map(str, range(len(names or ()))))


def _in_order_of(names: list[str], chosen: Sequence[str]) -> Sequence[str]:
    """The map's own names line up by name. Other names stand in for them by position."""
    try:
        order = match(chosen, names, "`columns`")
    except InvalidInput:
        return chosen
    return [chosen[j] for j in order] if len(order) == len(chosen) else chosen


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
    """Where each wanted name stands. Letter case counts only between names that need it.

    A cytometer's channel is also found by its marker or its detector.
    """
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        exact.setdefault(name.strip(), []).append(position)
        loose.setdefault(name.strip().casefold(), []).append(position)
    found = [exact.get(name.strip()) or loose.get(name.strip().casefold(), []) for name in wanted]
    channels.find(names, wanted, found, owner)
    if missing := [name for name, hits in zip(wanted, found, strict=True) if not hits]:
        raise InvalidInput(f"{owner} has no column {listed(missing)}. It has {listed(names)}.")
    if twice := [name for name, hits in zip(wanted, found, strict=True) if len(hits) > 1]:
        raise InvalidInput(
            f"{owner} has several columns named {twice[0]!r}. "
            "Rename one or, if it has two header rows, keep only one."
        )
    positions = [hits[0] for hits in found]
    if len(set(positions)) < len(positions):
        raise InvalidInput(f"{listed(wanted)} name a column twice.")
    return positions


def align(
    source: Sequence[str] | None,
    target: Sequence[str] | None,
    dims: tuple[int, int],
    called: tuple[str, str] = ("source", "target"),
) -> list[int]:
    """The order in which the target's columns line up with the source's."""
    if source and target:
        match(source, target, f"The {called[0]}")
        return match(target, source, f"The {called[1]}")
    if dims[0] != dims[1]:
        raise InvalidInput(
            f"The {called[0]} has {dims[0]} columns and the {called[1]} has {dims[1]}. "
            "Both need the same dimension; choose them with `columns`."
        )
    return list(range(dims[0]))


def _bad_cell(table: Table, row: int, column: int, bad_rows: int) -> str:
    cell = table.cells[row, column]
    text = "" if cell is None else str(cell).strip()[:40]
    fault = f"holds {text!r}, which is not a usable number" if text else "is empty"
    if text == "nan":
        fault = "is NaN, or masked"
    remedy, first = "Fix it", table.positions[row] == 0
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}([.,]\d{3})+", text):
        fault = f"holds {text!r}, where the mark could separate decimals or thousands"
        remedy = "Save it with decimal points and no thousands separators"
    elif first and table.names and text and not numbers.is_number(pl.Series([text]))[0]:
        remedy = "If the header has two rows, keep only one. Otherwise fix it"
    elif first and table.names is None and table.lines is not None:
        remedy = "If that row is the header, set `header`. Otherwise fix it"
    return (
        f"The cell in {table.place(row, column)} {fault}. {remedy}, leave the column out with "
        f"`columns`, or set `drop_bad_rows` to skip such rows ({bad_rows:,} in all)."
    )


def listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:50]) for name in names[:20]) + ", …" * (len(names) > 20)
