"""Tables as Excel workbooks."""

import io
import re
import zipfile
import zlib
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Context, Decimal
from itertools import chain
from typing import Any

import polars as pl
import xlsxwriter
from python_calamine import CalamineError, CalamineWorkbook

from semidual.core.errors import InvalidInput, TooLarge
from semidual.core.limits import Limits
from semidual.core.tables.layout import SAMPLE_ROWS, find_table
from semidual.core.tables.table import Options, Table

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 1_048_575, 16_384, 32_767
FIRST_DAY = date(1900, 3, 1)  # Before it, spreadsheets have no dates or disagree about them.
FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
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
    own = numeric[0] if numeric else max(sheets, key=lambda name: len(sheets[name]), default="")
    rows = sheets.get(own, [])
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
    others = [name for name in book.sheet_names if name != own and sheets.get(name) != []]
    return replace(table, cells=table.frame.with_columns(typed), sheets=[own, *others])


def write(table: Table) -> bytes:
    """What a cell cannot hold as its own type becomes text. What no cell can hold is refused."""
    _check_fit(table)
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"constant_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet(_sheet_name(table))
        formats = {kind: book.add_format({"num_format": code}) for kind, code in FORMATS.items()}
        header = [table.names] if table.names else []
        for number, row in enumerate(chain(header, table.frame.iter_rows())):
            for column, value in enumerate(map(_storable, row)):
                if type(value) is str:  # Never a formula or a link.
                    sheet.write_string(number, column, value)
                elif type(value) is _Exact:
                    sheet.write_number(number, column, value)
                else:
                    sheet.write(number, column, value, formats.get(type(value)))
    return buffer.getvalue()


class _Exact(float):
    """XlsxWriter prints 16 digits, and a double can need 17."""

    def __format__(self, _: str) -> str:
        return repr(self)


def _storable(value: Any) -> Any:
    match value:
        case float():
            return _Exact(value)
        case int() if abs(value) >= 1e15:  # Excel keeps 15 digits.
            return str(value)
        case Decimal():
            return (
                value
                if len(value.normalize(Context(prec=99)).as_tuple().digits) <= 15
                else str(value)
            )
        case datetime() if value.tzinfo or value.date() < FIRST_DAY or value.microsecond % 1000:
            return value.isoformat(" ")
        case date() if not isinstance(value, datetime) and value < FIRST_DAY:
            return value.isoformat()
        case timedelta():
            return value if value >= timedelta(0) else f"-{-value}"
    return value


def _sheet_name(table: Table) -> str | None:
    """Other programs allow names that Excel does not."""
    return re.sub(r"[][:*?/\\]", "_", table.sheets[0])[:31].strip("'") if table.sheets else None


def _check_fit(table: Table) -> None:
    remedy = "Ask for CSV or Parquet instead."
    if len(table.frame) > MOST_ROWS or table.width > MOST_COLUMNS:
        raise TooLarge(f"A sheet holds {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns. {remedy}")
    for j, column in enumerate(table.frame):
        if len(table.label(j)) > MOST_CHARACTERS:
            raise TooLarge(f"Column {j + 1} has a name that is too long for a sheet. {remedy}")
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            long = (column.cast(pl.String).str.len_chars() > MOST_CHARACTERS).arg_true()
            if len(long):
                raise TooLarge(
                    f"The text in {table.place(long[0], j)} is longer than the "
                    f"{MOST_CHARACTERS:,} characters that a sheet's cell holds. {remedy}"
                )


def _check_size(data: bytes, limits: Limits) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check("max_decompressed_bytes", unpacked, "Bytes in the unpacked workbook")
        shared = b"".join(archive.read(n) for n in archive.namelist() if "sharedStrings" in n)
        lengths = dict(enumerate(map(len, shared.split(b"</si>"))))
        for name in (name for name in archive.namelist() if "worksheets/" in name):
            xml = archive.read(name)
            columns = {match[1] for match in re.finditer(rb' r="([A-Z]{1,3})\d', xml)}
            rows = max(
                (int(match[1]) for match in re.finditer(rb'row r="(\d{1,9})', xml)), default=0
            )
            width = max(map(_column_number, columns), default=0)
            limits.check_shape(rows - 1, width)
            texts = re.finditer(rb't="s"[^>]*>\s*<v>(\d{1,9})', xml)  # Each use is a copy.
            size = BYTES_PER_CELL * rows * width + 4 * sum(lengths.get(int(t[1]), 0) for t in texts)
            limits.check("max_decompressed_bytes", size, "Bytes in the sheet")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _has_numbers(rows: list[list[Any]]) -> bool:
    """More than the odd number of a page of notes."""
    return sum(any(type(cell) is float for cell in row) for row in rows[:SAMPLE_ROWS]) > 3


def _text(cell: Any) -> str:
    return repr(cell).removesuffix(".0") if type(cell) is float else str(cell)
