"""Finds the table in a grid of text cells, among titles, empty rows and empty columns."""

import re

import numpy as np
import polars as pl

from semidual.core.errors import InvalidInput
from semidual.core.tables.header import header_and_first_row
from semidual.core.tables.table import Table

SAMPLE_ROWS = 200
SUMMARY = re.compile(r"\s*((grand )?totals?|sum|mean|average)\s*(:|\(.*)?\s*", re.I)


def find_table(grid: pl.DataFrame, header: bool | None) -> Table:
    """The grid's row i is taken to be line i + 1 of the user's file."""
    filled = grid.select(pl.all().str.strip_chars().fill_null("") != "").to_numpy()
    lines, used = np.flatnonzero(filled.any(axis=1)), np.flatnonzero(filled.any(axis=0))
    if not len(lines):
        raise InvalidInput("The file is empty. Send a table with one row for each point.")
    grid = grid[:, used.tolist()]
    top, first = header_and_first_row(grid[lines[:SAMPLE_ROWS]], lines, header)
    rows = lines[first:]
    if not len(rows):
        raise InvalidInput("The file has a header, but no rows under it.")
    _refuse_a_summary(grid, int(rows[-1]))

    names = None if top is None else [name or "" for name in grid.row(int(lines[top]))]
    counts = filled[rows][:, used].sum(axis=0)
    solid = [2 * counts[j] >= len(rows) or (names and names[j]) for j in range(len(used))]
    end = max((j + 1 for j, is_solid in enumerate(solid) if is_solid), default=len(used))
    if counts[end:].any():
        row, column = np.argwhere(filled[rows][:, used[end:]])[0]
        raise InvalidInput(
            f"Row {rows[row] + 1} has a cell in column {end + column + 1}, past the end of the "
            "other rows. Remove it, or quote the cell that holds a separator."
        )
    if names and names[0].startswith("# "):
        names[0] = names[0][2:]  # As numpy.savetxt writes a header.

    contiguous = rows[-1] - rows[0] + 1 == len(rows)
    body = grid.slice(int(rows[0]), len(rows)) if contiguous else grid[rows]
    keep = [j for j in range(len(used)) if counts[j] or (names and names[j])]
    return Table(body[:, keep], names and [names[j] for j in keep], rows + 1)


def _refuse_a_summary(grid: pl.DataFrame, row: int) -> None:
    """A spreadsheet's closing row of totals or means would pass for a point."""
    for j, cell in enumerate(grid.row(row)[:3]):
        if SUMMARY.fullmatch(cell or "") and (grid[:, j] == cell).sum() == 1:
            raise InvalidInput(
                f"Row {row + 1}, {cell.strip()[:40]!r}, looks like a summary of the rows above it. "
                "Remove it or, if it is a measurement, rename it."
            )
