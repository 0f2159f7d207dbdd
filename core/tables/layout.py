"""Finds the table in a grid of text cells, among titles, empty rows and empty columns."""

import re

import numpy as np
import polars as pl

from semidual.core.errors import InvalidInput
from semidual.core.tables import numbers
from semidual.core.tables.table import Table

SAMPLE_ROWS = 200
SUMMARY = re.compile(r"\s*((grand )?totals?|sum|mean|average|median|sd|std|stdev):?\s*", re.I)


def find_table(grid: pl.DataFrame, header: bool | None) -> Table:
    """The grid's row i is taken to be line i + 1 of the user's file."""
    filled = grid.select(pl.all().str.contains(r"\S").fill_null(False)).to_numpy()
    lines, used = np.flatnonzero(filled.any(axis=1)), np.flatnonzero(filled.any(axis=0))
    if not len(lines):
        raise InvalidInput("The file is empty. Send a table with one row for each point.")
    grid = grid[:, used.tolist()]
    top, first = _header_and_first_row(grid[lines[:SAMPLE_ROWS]], lines, header)
    rows = lines[first:]
    while len(rows) > 1 and _is_summary(grid, int(rows[-1])):
        rows = rows[:-1]
    if not len(rows):
        raise InvalidInput("The file has a header, but no rows under it.")

    names = None if top is None else [name or "" for name in grid.row(int(lines[top]))]
    counts = filled[rows][:, used].sum(axis=0)
    if names and not names[-1] and names[0] and counts[-1] and _numbers_rows(grid[rows, 0]):
        names = ["", *names[:-1]]  # R's write.table leaves the row names out of the header.
    if not (names and names[-1]) and 0 < counts[-1] < len(rows) / 2:
        line = rows[filled[rows, used[-1]]][0] + 1
        raise InvalidInput(
            f"Row {line} has a cell in column {len(used)}, past the end of the other rows. "
            "Remove it, or quote the cell that holds a separator."
        )
    if names and names[0].startswith("# "):
        names[0] = names[0][2:]  # As numpy.savetxt writes a header.

    contiguous = rows[-1] - rows[0] + 1 == len(rows)
    body = grid.slice(int(rows[0]), len(rows)) if contiguous else grid[rows]
    keep = [j for j in range(len(used)) if counts[j] or (names and names[j])]
    return Table(body[:, keep], names and [names[j] for j in keep], rows + 1)


def _header_and_first_row(
    sample: pl.DataFrame, lines: np.ndarray, header: bool | None
) -> tuple[int | None, int]:
    """Positions among the rows that are not empty."""
    cells = pl.concat(sample.get_columns())
    number, missing = (
        test(cells).to_numpy().reshape(sample.width, -1).T
        for test in (numbers.is_number, numbers.is_missing)
    )
    text = ~number & ~missing
    tail = slice(len(sample) // 2, None)
    numeric = number[tail].sum(axis=0) > text[tail].sum(axis=0)
    if not numeric.any():
        return (None, 0) if header is False else (0, 1)

    is_data = number[:, numeric].sum(axis=1) >= np.maximum(text[:, numeric].sum(axis=1), 1)
    first = int(is_data.argmax())
    # A line such as "Subject,12" looks like data, until a whole row of names follows it.
    names_all, numbers_all = text[:, numeric].all(axis=1), number[:, numeric].all(axis=1)
    if not names_all[:first].any() and names_all[: numbers_all.argmax()].any():
        top = int(names_all.argmax())
        first = top + int(is_data[top:].argmax())

    # Of the rows above the data, the header is the first that names the most columns.
    named = (~missing[:first, numeric]).sum(axis=1)
    after_gap = np.diff(lines[:first], prepend=lines[0]) > 1
    if first and header is not False and named.max() > (numeric.sum() > 1 and numeric[0]):
        fullest = np.flatnonzero(named == named.max())
        top = int(fullest[after_gap[fullest]][-1] if after_gap[fullest].any() else fullest[0])
        return top, top + 1
    if header or (header is None and _is_numeric_header(sample[first:, numeric.tolist()])):
        return first, first + 1
    is_title = text[:first].any(axis=1) & ((~missing[:first]).sum(axis=1) == 1)
    return None, int(np.append(is_title, False).argmin())


def _is_numeric_header(sample: pl.DataFrame) -> bool:
    """Rising integers above decimals, such as pandas' 0, 1, 2 or a row of wavelengths."""
    first = numbers.stripped(pl.Series(sample.row(0), dtype=pl.String)).cast(pl.Int64, strict=False)
    if first.null_count() or not (first.diff().drop_nulls() > 0).all():
        return False
    if sample.width > 1 and _numbers_rows(sample[1:, 0]):
        sample = sample[:, 1:]
    below = pl.concat(sample[1:].get_columns())
    enough = len(below) >= 20 and (len(first) > 1 or first[0] == 0)
    return enough and below.str.contains(r"[.,eE]").all()


def _is_summary(grid: pl.DataFrame, row: int) -> bool:
    """A spreadsheet's closing row of totals or means, which would pass for a far-out point."""
    return any(
        SUMMARY.fullmatch(cell or "") and (grid[:, j] == cell).sum() == 1
        for j, cell in enumerate(grid.row(row)[:3])
    )


def _numbers_rows(column: pl.Series) -> bool:
    """Whether a column could be row names: all different, and with no decimals."""
    return column.is_unique().all() and not column.str.contains(r"^\s*[+-]?\d*[.,]\d").any()
