"""Tables as Excel workbooks."""

import io
import re
import zipfile
import zlib
from dataclasses import replace
from typing import Any

import polars as pl
import xlsxwriter
from python_calamine import CalamineError, CalamineWorkbook

from semidual.core.errors import InvalidInput, TooLarge
from semidual.core.limits import Limits
from semidual.core.tables.layout import SAMPLE_ROWS, find_table
from semidual.core.tables.table import Options, Table

MOST_ROWS = 1_048_575
BYTES_PER_CELL = 64  # A sheet is unpacked into a full rectangle of objects.


def read(data: bytes, options: Options, limits: Limits) -> Table:
    try:
        _check_size(data, limits)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise InvalidInput(
                f"No sheet is named {options.sheet!r}. Pick from {book.sheet_names}."
            )
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in ([options.sheet] if options.sheet else book.sheet_names)
        }
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InvalidInput(f"The file is not a readable xlsx workbook: {error}") from error
    numeric = [name for name, rows in sheets.items() if _has_numbers(rows)]
    if len(numeric) > 1:
        raise InvalidInput(f"The sheets {numeric} all hold numbers. Choose one with `sheet`.")
    rows = sheets[numeric[0]] if numeric else max(sheets.values(), key=len, default=[])
    columns = {str(j): cells for j, cells in enumerate(zip(*rows, strict=True))}
    grid = pl.DataFrame({j: [_text(cell) for cell in cells] for j, cells in columns.items()})
    table = find_table(grid, options.header)

    assert table.lines is not None
    positions, typed = (table.lines - 1).tolist(), []
    for j in table.frame.columns:  # Dates and numbers go back as dates and numbers.
        cells = [None if (cell := columns[j][row]) == "" else cell for row in positions]
        if len(kinds := set(map(type, cells)) - {type(None)}) == 1 and kinds != {str}:
            column = pl.Series(j, cells)
            whole = column.dtype.is_float() and not table.frame[j].str.contains("[.e]").any()
            typed.append(column.cast(pl.Int64) if whole else column)
    return replace(table, cells=table.frame.with_columns(typed))


def write(table: Table) -> bytes:
    if len(table.frame) > MOST_ROWS:
        raise TooLarge(f"A sheet holds {MOST_ROWS:,} rows. Ask for CSV or Parquet instead.")
    options = {
        "constant_memory": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
        "nan_inf_to_errors": True,
        "remove_timezone": True,
    }
    # Excel keeps 15 digits, so a longer integer is safe only as text.
    long = [
        c.cast(pl.String) for c in table.frame if c.dtype.is_integer() and (c.abs() >= 1e15).any()
    ]
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, options) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, type(sheet).write_string)  # Never a formula or a link.
        if table.names:
            sheet.write_row(0, 0, table.names)
        for number, row in enumerate(table.frame.with_columns(long).iter_rows(), bool(table.names)):
            sheet.write_row(number, 0, row)
    return buffer.getvalue()


def _check_size(data: bytes, limits: Limits) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check("max_decompressed_bytes", unpacked, "Bytes in the unpacked workbook")
        for name in (name for name in archive.namelist() if "worksheets/" in name):
            xml = archive.read(name)
            columns = {match[1] for match in re.finditer(rb' r="([A-Z]{1,3})\d', xml)}
            rows = max(
                (int(match[1]) for match in re.finditer(rb'row r="(\d{1,9})', xml)), default=0
            )
            width = max(map(_column_number, columns), default=0)
            limits.check_shape(rows - 1, width)
            limits.check(
                "max_decompressed_bytes", BYTES_PER_CELL * rows * width, "Bytes in the sheet"
            )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _has_numbers(rows: list[list[Any]]) -> bool:
    """More than the odd number of a page of notes."""
    return sum(any(type(cell) is float for cell in row) for row in rows[:SAMPLE_ROWS]) > 3


def _text(cell: Any) -> str:
    return repr(cell).removesuffix(".0") if type(cell) is float else str(cell)
