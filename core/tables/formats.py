"""Reads and writes a table in any of the formats.

The modules for FCS and h5ad are imported when such a file is met, as their libraries load slowly.
"""

import gzip
import io
import re
import zlib
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from semidual.core.arrays import Array
from semidual.core.errors import InvalidInput, UnsupportedFormat
from semidual.core.limits import Limits
from semidual.core.tables import excel, json, matrices, text
from semidual.core.tables.features import Features
from semidual.core.tables.media import Format
from semidual.core.tables.table import Options, Table

SIGNATURES = {
    rb"\x93NUMPY": Format.NPY,
    rb"PAR1": Format.PARQUET,
    rb"PK\x03\x04": Format.XLSX,
    rb"FCS\d\.\d {4}": Format.FCS,
    rb"\x89HDF": Format.H5AD,
}
GZIP = b"\x1f\x8b"
TEXT_FACTOR = 4  # The copies of a table's text that writing it can take.
UNREAD = (b"\xd0\xcf\x11\xe0", GZIP, b"\x89PNG", b"%PDF")


def load(
    data: bytes, declared: Format | None, options: Options, limits: Limits
) -> tuple[Table, Format]:
    """A user's file, which may be gzipped, and the format that it proves to have."""
    if data.startswith(GZIP):
        data = _unzipped(data, limits)
    format_ = recognise(data, declared)
    return read(data, format_, options, limits), format_


def _unzipped(data: bytes, limits: Limits) -> bytes:
    """It may unpack to as much as could have been sent."""
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while piece := file.read(2**20):
                unpacked.write(piece)
                for limit in ("max_body_bytes", "max_decompressed_bytes"):
                    limits.check(limit, unpacked.tell(), "Bytes in the unpacked file")
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidInput(f"The file is not a whole gzip file: {error}.") from error
    return unpacked.getvalue()


def recognise(data: bytes, declared: Format | None) -> Format:
    """Names and types are often wrong, so the first bytes have the last word."""
    for signature, format_ in SIGNATURES.items():
        if re.match(signature, data):
            return format_
    if data.startswith(UNREAD) and b"\0" in data[:4096]:
        raise UnsupportedFormat(
            "Save the table as CSV, TSV, Parquet, xlsx, .npy, JSON, FCS or h5ad."
        )
    return declared or (Format.JSON if data[:64].lstrip()[:1] in (b"{", b"[") else Format.CSV)


def read(data: bytes, format_: Format, options: Options, limits: Limits) -> Table:
    match format_:
        case Format.CSV | Format.TSV:
            return text.read(data, options, limits, tsv=format_ == Format.TSV)
        case Format.XLSX:
            return excel.read(data, options, limits)
        case Format.PARQUET:
            return _read_parquet(data, limits)
        case Format.NPY:
            return matrices.read_npy(data, limits)
        case Format.JSON:
            return json.read(data, limits)
        case Format.FCS:
            from semidual.core.tables import fcs

            return fcs.read(data, limits)
        case Format.H5AD:
            from semidual.core.tables import h5ad

            return h5ad.read(data, options, limits)


def write(
    table: Table, features: Features, points: Array, format_: Format, **notes: object
) -> Iterable[bytes | memoryview]:
    """The table with `points` for its features, as the pieces of a file. JSON has `notes` too."""
    _check_origin(table, format_)
    if format_ == Format.FCS:
        from semidual.core.tables import fcs

        return fcs.write(table, features, points)
    if format_ == Format.H5AD:
        from semidual.core.tables import h5ad

        return h5ad.write(table, features, points)
    moved = table.with_points(features.columns, points, features.kept)
    if format_ == Format.JSON and table.records:
        return [moved.frame.write_json().encode()]
    if format_ in (Format.NPY, Format.JSON):
        return _write_numbers(moved, sorted(features.columns), format_, notes)
    if format_ == Format.PARQUET:
        return [_write_parquet(moved)]
    if nested := [
        j for j, c in enumerate(moved.frame) if c.dtype.is_nested() or c.dtype == pl.Binary
    ]:
        raise InvalidInput(f"Column {table.label(nested[0])!r} fits only in Parquet. Ask for that.")
    if format_ == Format.XLSX:
        return [excel.write(moved)]
    if format_ == Format.CSV and moved.dialect and moved.dialect.tsv:
        moved = replace(moved, dialect=replace(moved.dialect, separator=",", decimal_mark="."))
    return [text.write(moved, tabs=format_ == Format.TSV)]


def check_written_size(table: Table, format_: Format, limits: Limits) -> None:
    """Parquet stores a repeated text once, but most formats spell it out in every row."""
    _check_origin(table, format_)
    has_text = format_ not in (Format.NPY, Format.FCS, Format.H5AD)
    if isinstance(table.cells, pl.DataFrame) and table.lines is None and has_text:
        size = TEXT_FACTOR * sum(map(_text_bytes, table.cells))
        limits.check("max_decompressed_bytes", size, "Bytes needed to write the table's text")


def _check_origin(table: Table, format_: Format) -> None:
    """These two formats describe an experiment, of which another table knows nothing."""
    if format_ in (Format.FCS, Format.H5AD) and not (
        table.origin and table.origin.format == format_
    ):
        suffix = f".{format_.name.lower()}"
        raise UnsupportedFormat(
            f"No {suffix} file can be written, as the table did not come from one. "
            "Ask for CSV or Parquet instead."
        )


def _text_bytes(column: pl.Series) -> int:
    if column.dtype == pl.Struct:
        return sum(map(_text_bytes, column.struct.unnest()))
    if column.dtype.is_nested():
        return 8 * len(items := column.explode()) + _text_bytes(items)
    if column.dtype == pl.Binary:
        return int(column.bin.size().cast(pl.Int64).sum())
    if column.dtype in (pl.Categorical, pl.Enum):
        return int(column.cat.len_bytes().cast(pl.Int64).sum())
    return int(column.str.len_bytes().cast(pl.Int64).sum()) if column.dtype == pl.String else 0


def pack(table: Table) -> bytes:
    """A table in the quickest format that keeps it whole. With no names, it has no header."""
    if table.set_aside:  # As categories they stay out of the features, and can still be named.
        aside = pl.nth(list(table.set_aside)).cast(pl.String).cast(pl.Categorical)
        return _write_parquet(replace(table, cells=table.frame.with_columns(aside)))
    if isinstance(table.cells, pl.DataFrame):
        return _write_parquet(table) if table.names else text.write(table, tabs=True)
    return b"".join(matrices.write_npy(table.cells))


def _write_numbers(
    table: Table, columns: list[int], format_: Format, extra: dict[str, object]
) -> Iterable[bytes | memoryview]:
    """A matrix has no room for text: JSON lists such columns apart, and .npy leaves them out."""
    matrix: Array
    if isinstance(table.cells, pl.DataFrame):
        matrix, others = table.cells[:, columns].to_numpy(), set(range(table.width)) - set(columns)
        if format_ == Format.JSON:
            extra["other_columns"] = {
                table.label(j): _jsonable(table.cells[:, j]) for j in sorted(others)
            }
    else:
        matrix, columns = table.cells, list(range(table.width))
    if table.names:
        extra["columns"] = [table.label(j) for j in columns]
    matrix = matrix.reshape(-1) if table.flat else matrix
    if format_ == Format.NPY:
        return matrices.write_npy(matrix)
    return json.write({"points": matrix}, **extra)


def _jsonable(column: pl.Series) -> list[object]:
    return (column.cast(pl.String) if column.dtype in (pl.Int128, pl.UInt128) else column).to_list()


def _read_parquet(data: bytes, limits: Limits) -> Table:
    try:
        scan = pl.scan_parquet(data)
        limits.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InvalidInput(f"The file is not readable as Parquet: {error}") from error
    return Table(frame, frame.columns)


def _write_parquet(table: Table) -> bytes:
    names = table.names or [table.label(j) for j in range(table.width)]
    unique = [name if names.index(name) == j else f"{name}_{j + 1}" for j, name in enumerate(names)]
    buffer = io.BytesIO()
    table.frame.rename(dict(zip(table.frame.columns, unique, strict=True))).write_parquet(buffer)
    return buffer.getvalue()
