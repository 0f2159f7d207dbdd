"""Tables as JSON: `{"points": [[…], …], "columns": […]}`, or a list of records.

The points are parsed and written a piece at a time. As Python objects, all of them at once would
take twenty times their size, and hold up every other thread meanwhile.
"""

import io
import math
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import orjson
import polars as pl
import pydantic_core

from semidual.core.arrays import Array, blocks
from semidual.core.errors import InvalidInput, TooLarge
from semidual.core.limits import Limits
from semidual.core.tables.matrices import from_array
from semidual.core.tables.table import Table

SHAPE = 'Send {"points": [[…], …]}, with one list of numbers for each point.'
PIECE_BYTES, MOST_PIECE_BYTES = 2**18, 2**22
PIECE_NUMBERS = 2**16
RECORD_FACTOR = 8  # The memory that records take while they are parsed, over their size.

NUMBERS = {float, int, type(None)}  # A null is a missing one.

START = re.compile(rb'\A\s*\[|"points"\s*:\s*\[')
ROWS_END, FLAT_END = re.compile(rb"\]\s*(\])"), re.compile(rb"(\])")
ROWS_CUT, FLAT_CUT = re.compile(rb"\]\s*(,)"), re.compile(rb"(,)")
FIRST_ITEM = re.compile(rb"\s*(.)", re.S)


def read(data: bytes, limits: Limits) -> Table:
    data = data.removeprefix("\ufeff".encode())
    if re.match(rb"\s*\[\s*\{", data):
        return _read_records(data, limits)
    opening = START.search(data)
    first = opening and FIRST_ITEM.match(data, opening.end())
    flat = not (first and first[1] == b"[")
    closing = opening and (FLAT_END if flat else ROWS_END).search(data, opening.end())
    if not (opening and closing):
        _names(data)
        raise InvalidInput(f"`points` is not a list of rows. {SHAPE}")
    start, end = opening.end(), closing.start(1)
    names = _names(data[:start] + data[end:])
    limits.check("max_decompressed_bytes", 16 * data.count(b","), "Bytes in the parsed JSON")

    parts, rows = list[Array](), 0
    for piece in _pieces(data, start, end, flat):
        parts.append(_matrix(piece, rows, parts[0].shape[1] if parts else None))
        limits.check_shape(rows := rows + len(piece), parts[0].shape[1])
    array = np.concatenate(parts)
    if names is not None and not (
        isinstance(names, list)
        and len(names) == array.shape[1]
        and all(type(n) is str for n in names)
    ):
        raise InvalidInput(
            f"`columns` must be a list of {array.shape[1]} names, one for each column."
        )
    table = from_array(array.reshape(-1) if flat else array, names)
    return _with_long_integers(table, _pieces(data, start, end, flat)) if names else table


def write(arrays: dict[str, Array], **extra: Any) -> Iterator[bytes]:
    """An object with these arrays, and then the `extra` values."""
    for number, (name, array) in enumerate(arrays.items()):
        yield (b"," if number else b"{") + orjson.dumps(name) + b":["
        for index, part in enumerate(blocks(array, math.ceil(PIECE_NUMBERS / array[0].size))):
            text = orjson.dumps(np.ascontiguousarray(part), option=orjson.OPT_SERIALIZE_NUMPY)
            yield (b"," if index else b"") + text[1:-1]
        yield b"]"
    yield b"," + orjson.dumps(extra, default=str)[1:] if extra else b"}"


def _parsed(text: bytes) -> Any:
    if len(text) > MOST_PIECE_BYTES:
        raise TooLarge(f"One row, or what surrounds `points`, is over {MOST_PIECE_BYTES:,} bytes.")
    try:
        return pydantic_core.from_json(text)
    except ValueError as error:
        cause = str(error).partition(" at line")[0]  # The place is the piece's, and would mislead.
        raise InvalidInput(f"The body is not valid JSON: {cause}. {SHAPE}") from error


def _names(text: bytes) -> Any:
    """`columns`, from the document without its rows."""
    document = _parsed(text)
    if not isinstance(document, dict):
        return None
    if unknown := [key for key in document if key not in ("points", "columns")]:
        raise InvalidInput(f"Unknown field {unknown[0][:50]!r}. {SHAPE}")
    if "points" not in document:
        raise InvalidInput(f"`points` is missing. {SHAPE}")
    return document.get("columns")


def _pieces(data: bytes, start: int, end: int, flat: bool) -> Iterator[list[Any]]:
    """The rows between `start` and `end`, some at a time."""
    while start <= end:
        cut = (FLAT_CUT if flat else ROWS_CUT).search(data, start + PIECE_BYTES, end)
        stop = cut.start(1) if cut else end
        items = _parsed(b"[" + data[start:stop] + b"]")
        yield [[item] for item in items] if flat else items
        start = stop + 1


def _matrix(rows: list[Any], before: int, width: int | None) -> Array:
    if width is None:
        width = len(rows[0]) if rows else 0
    whole = set(map(type, rows)) <= {list} and set(map(len, rows)) <= {width}
    if not (whole and set(map(type, chain.from_iterable(rows))) <= NUMBERS):
        raise InvalidInput(f"In `points`, {next(_faults(rows, before, width))}.")
    try:
        return np.array(rows, dtype=np.float64).reshape(len(rows), width)
    except OverflowError as error:
        raise InvalidInput("`points` holds an integer too large to compute with.") from error


def _faults(rows: list[Any], before: int, width: int) -> Iterator[str]:
    for number, row in enumerate(rows, start=before + 1):
        if not isinstance(row, list) or len(row) != width:
            yield f"row {number} is not a list of {width} like row 1"
            continue
        for j, cell in enumerate(row, start=1):
            if type(cell) not in NUMBERS:
                yield f"row {number}, column {j} holds {str(cell)[:40]!r}, and not a number"


def _with_long_integers(table: Table, pieces: Iterator[list[Any]]) -> Table:
    """A double holds integers up to 2⁵³, so a column of longer ones, such as ids, is kept apart."""
    cells = np.asarray(table.cells)
    long = np.flatnonzero(np.fmax(np.fmax.reduce(cells), -np.fmin.reduce(cells)) >= 2**53)
    if not len(long):
        return table
    schema = {table.frame.columns[j]: pl.String for j in long}
    digits = pl.concat(
        pl.DataFrame(
            [[str(row[j]) if type(row[j]) is int else None for row in rows] for j in long],
            schema,
            orient="col",
        )
        for rows in pieces
    )
    exact = [column for column in digits if not column.has_nulls()]
    return Table(table.frame.with_columns(exact), table.names) if exact else table


def _read_records(data: bytes, limits: Limits) -> Table:
    limits.check("max_decompressed_bytes", RECORD_FACTOR * len(data), "Bytes in the parsed JSON")
    keys, rows = set[bytes](), data.count(b"{")
    for key in re.finditer(rb'"([^"]{0,200})"\s*:', data):
        if key[1] not in keys:  # Every record gets a cell for every key.
            keys.add(key[1])
            limits.check_shape(rows, len(keys))
    try:
        frame = pl.read_json(io.BytesIO(data), infer_schema_length=None)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, RuntimeError) as error:
        raise InvalidInput(f"The body is not a list of records: {error}. {SHAPE}") from error
    return Table(frame, frame.columns, records=True)
