"""Tables that hold only numbers: arrays, `.npy` files and JSON."""

import io
import math
from tokenize import TokenError
from typing import Any

import numpy as np
import orjson
import polars as pl
import pydantic_core
from numpy.lib import format as npy

from semidual.core.arrays import Array
from semidual.core.errors import InvalidInput
from semidual.core.limits import Limits
from semidual.core.tables.table import Table

JSON_SHAPE = 'Send {"points": [[…], …]}, with one list of numbers for each point.'


def from_array(array: np.ndarray, names: list[str] | None = None) -> Table:
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2):
        raise InvalidInput(
            f"The array has shape {array.shape} and type {array.dtype}. "
            "It must hold real numbers, with one row for each point."
        )
    if not array.size:
        raise InvalidInput("There are no points. Send at least one row of numbers.")
    matrix = array.astype(np.float64, copy=False).reshape(len(array), -1)
    return Table(matrix, names, flat=array.ndim == 1)


def read_npy(data: bytes, limits: Limits) -> Table:
    """The array is a view of `data`, and its header is believed only as far as the bytes go."""
    stream = io.BytesIO(data)
    try:
        old = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
        shape, fortran, dtype = read_header(stream)
        flat = np.frombuffer(data, dtype, math.prod(shape), stream.tell())
        array = flat.reshape(shape, order="F" if fortran else "C")
    except (ValueError, OverflowError, SyntaxError, TokenError) as error:
        raise InvalidInput(f"The file is not a whole .npy array of numbers: {error}") from error
    limits.check_shape(shape[0] if shape else 0, math.prod(shape[1:]))
    return from_array(array)


def write_npy(points: Array) -> list[bytes | memoryview]:
    header, points = io.BytesIO(), np.ascontiguousarray(points)
    npy.write_array_header_1_0(header, npy.header_data_from_array_1_0(points))
    return [header.getvalue(), points.reshape(-1).data.cast("B")]


def read_json(data: bytes, limits: Limits) -> Table:
    limits.check("max_decompressed_bytes", 32 * data.count(b","), "Bytes in the parsed JSON")
    try:
        document = pydantic_core.from_json(data.removeprefix("\ufeff".encode()))
    except ValueError as error:
        raise InvalidInput(f"The body is not valid JSON: {error}. {JSON_SHAPE}") from error
    document = document if isinstance(document, dict) else {"points": document}
    rows, names = document.pop("points", None), document.pop("columns", None)
    if document or not isinstance(rows, list):
        cause = (
            f"Unknown field {next(iter(document))[:50]!r}." if document else "`points` is missing."
        )
        raise InvalidInput(f"{cause} {JSON_SHAPE}")

    flat = not any(isinstance(row, list) for row in rows[:1])
    rows = [[cell] for cell in rows] if flat else rows
    width = len(rows[0]) if rows else 0
    limits.check_shape(len(rows), width)
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, list) or len(row) != width:
            raise InvalidInput(f"In `points`, row {number} is not a list of {width} like row 1.")
        if not {float, int}.issuperset(map(type, row)):
            rows[number - 1] = [_number(cell, number, j) for j, cell in enumerate(row, start=1)]
    if names is not None and not (
        isinstance(names, list) and len(names) == width and all(type(n) is str for n in names)
    ):
        raise InvalidInput(f"`columns` must be a list of {width} names, one for each column.")
    try:
        array = np.array(rows, dtype=np.float64)
    except OverflowError as error:
        raise InvalidInput("`points` holds an integer too large to compute with.") from error
    table = from_array(array.reshape(-1) if flat else array, names)
    return _with_long_integers(table, rows) if names else table


def write_json(points: Array, **extra: Any) -> bytes:
    document = {"points": np.ascontiguousarray(points), **extra}
    return orjson.dumps(document, default=str, option=orjson.OPT_SERIALIZE_NUMPY)


def _with_long_integers(table: Table, rows: list[list[Any]]) -> Table:
    """A double holds integers up to 2⁵³, so a column of longer ones, such as ids, is kept apart."""
    long = np.flatnonzero((np.abs(table.cells) >= 2**53).any(axis=0))
    exact = [
        pl.Series(table.frame.columns[j], [str(row[j]) for row in rows])
        for j in long
        if all(type(row[j]) is int for row in rows)
    ]
    return Table(table.frame.with_columns(exact), table.names) if exact else table


def _number(cell: Any, row: int, column: int) -> float:
    if cell is None:
        return math.nan
    if type(cell) not in (float, int):
        raise InvalidInput(
            f"In `points`, row {row}, column {column} holds {str(cell)[:40]!r}, and not a number."
        )
    return cell  # type: ignore[no-any-return]
