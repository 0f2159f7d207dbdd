"""What users may ask for of a table: some of its rows, and columns that are no features."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import polars as pl

from semidual.core.errors import InvalidInput
from semidual.core.tables.features import Features, extract, match
from semidual.core.tables.groups import groups
from semidual.core.tables.roles import left_out
from semidual.core.tables.table import Options, Table

MOST_LABELS = 1000


@dataclass(frozen=True)
class Roles:
    """The columns that weigh the rows, that label them, and that part them into samples."""

    weights: str | None = None
    labels: str | None = None
    by: str | None = None

    def __post_init__(self) -> None:
        if not all(isinstance(name, str) for name in self.columns):
            raise InvalidInput("Name the column of batches, labels or weights with a string.")

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.weights, self.labels, self.by) if name is not None]

    def within(self, table: Table, optional: Literal["labels", "by"]) -> Self:
        """Without the `optional` role, if the table has no such column."""
        name = (getattr(self, optional) or "").strip().casefold()
        has = name in (label.casefold() for label in table.labels)
        return self if has else replace(self, **{optional: None})


@dataclass(frozen=True)
class Labels:
    """Each row's label, as its place in `names`. The first name is "", for rows that have none."""

    column: str
    names: list[str]
    codes: np.ndarray

    @property
    def texts(self) -> np.ndarray:
        texts: np.ndarray = np.array(self.names, object)[self.codes]
        return texts


def select(table: Table, options: Options, roles: Roles) -> tuple[Features, Labels | None]:
    features = extract(table, options.columns, options.drop_bad_rows, roles.weights, roles.columns)
    if roles.labels is None:
        return features, None
    labels = _labels(table, roles.labels)
    kept = labels.codes if features.kept is None else labels.codes[features.kept]
    return features, replace(labels, codes=kept)


def all_rows(table: Table, options: Options, roles: Roles) -> Features:
    """The same features, in the rows that weigh nothing too."""
    return extract(table, options.columns, options.drop_bad_rows, exclude=roles.columns)


def settled(table: Table) -> Table:
    """The table with its features decided on all rows, so that its parts agree on them."""
    return replace(table, set_aside=left_out(table))


def rows_with(table: Table, column: str, value: object) -> Table:
    found = groups(table, column)
    return settled(table).take(found[find_value(found, column, value)])


def find_value(values: Collection[str], column: str, value: object) -> str:
    """The value as `groups` spells it."""
    for text in (str(value).strip(), str(value).removesuffix(".0"), str(value).lower()):
        if text in values:
            return text
    known = ", ".join(repr(name[:50]) for name in list(values)[:20])
    more = ", …" if len(values) > 20 else ""
    raise InvalidInput(
        f"No row has {str(value)[:50]!r} in column {column[:50]!r}. It has {known}{more}."
    )


def _labels(table: Table, column: str) -> Labels:
    [j] = match(table.labels, [column], "The table")
    labelled = np.flatnonzero(~_is_blank(table.frame.to_series(j)).to_numpy())
    alone = Table(table.frame[labelled, [j]], [column])
    if len(found := groups(alone, column)) > MOST_LABELS:
        raise InvalidInput(
            f"Column {column[:50]!r} has {len(found):,} different values, and labels may have "
            f"{MOST_LABELS:,}. Name one that holds kinds of rows, such as cell types."
        )
    codes = np.zeros(len(table.cells), int)
    for code, rows in enumerate(found.values(), 1):
        codes[labelled[rows]] = code
    return Labels(column, ["", *found], codes)


def _is_blank(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return cells.fill_nan(None).is_null()
    if cells.dtype in (pl.String, pl.Categorical, pl.Enum):
        return cells.cast(pl.String).fill_null("").str.strip_chars() == ""
    return cells.is_null()
