"""Which columns of a table hold measurements, and why the others do not.

A numeric column is left out only where its values agree with its name.
"""

import re

import numpy as np
import polars as pl

from semidual.core.tables import numbers
from semidual.core.tables.table import Table

INDEX_NAME = re.compile(r"|Unnamed: \d+|__index_level_\d+__|\.\.\.\d+")
ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|idx|index)|row)|.*[a-z](Id|ID)")
COUNTER_NAME = re.compile(
    r"(?i)events?|(event|cell|row)[\W_]*(no|nr|num|number|count|#)[\W_]*\w{0,2}"
)
TIME_NAME = re.compile(r"(?i:(.*[\W_])?time(stamp)?([\W_].*)?)|.*[a-z]Time")
DATE_NAME = re.compile(r"(?i:(.*[\W_])?(date(time)?|datum|day|timestamp)([\W_].*)?)|.*[a-z]Date")
SERIAL_DAYS = (10_000, 73_050)  # A spreadsheet's numbers for 1927 to 2099.
RESTARTS = 0.02  # The share of its steps in which a count may fall, as where files were joined.
FEWEST_STEPS = 10  # Fewer can rise by chance.


def left_out(table: Table) -> dict[int, str]:
    """The columns that are no features, each with the reason."""
    if table.set_aside is not None:
        return dict(table.set_aside)
    return {j: reason for j in range(table.width) if (reason := _reason(table, j))}


def _reason(table: Table, j: int) -> str | None:
    name = table.names[j].strip() if table.names else None
    if name is not None and INDEX_NAME.fullmatch(name) and j == 0:
        return "row names"
    if name is None and isinstance(table.cells, np.ndarray):
        return None
    column = table.frame.to_series(j)
    if column.dtype in (pl.Categorical, pl.Enum):
        return "categories"
    if column.null_count() == len(column) > 0:
        return "empty"
    if column.dtype != pl.String and not column.dtype.is_numeric():
        return "not numbers"
    if column.dtype == pl.String and not numbers.is_numeric(column):
        return "not numbers"
    if column.dtype == pl.String and _is_zero_padded(column):
        return "codes with leading zeros"
    return None if name is None else _by_name(name, table, j)


def _by_name(name: str, table: Table, j: int) -> str | None:
    patterns = ID_NAME, INDEX_NAME, COUNTER_NAME, TIME_NAME, DATE_NAME
    is_id, is_index, is_counter, is_time, is_date = found = [p.fullmatch(name) for p in patterns]
    if not any(found):
        return None
    values = table.values(j).drop_nulls()
    whole = (values == values.floor()).all()
    if (is_id or is_index) and whole:
        return "whole numbers, named as ids"
    if is_counter and whole and (values.is_unique().all() or _counts_up(values)):
        return "a counter"
    if is_date and values.is_between(*SERIAL_DAYS).all():
        return "a spreadsheet's serial dates"
    return "a time that counts up" if (is_time or is_date) and _counts_up(values) else None


def _counts_up(values: pl.Series) -> bool:
    steps = np.diff(values.to_numpy())
    rises, falls = np.sum(steps > 0), np.sum(steps < 0)
    return bool(rises >= FEWEST_STEPS and falls <= RESTARTS * rises)


def _is_zero_padded(column: pl.Series) -> bool:
    """Codes such as 007. Shuffled ones may pad only a few, so every cell is looked at."""
    if not all((cell or "0").strip().isdigit() for cell in column.head(20).to_list()):
        return False
    return column.str.contains(r"^\s*0[0-9]").any() and not column.str.contains("[.,]").any()
