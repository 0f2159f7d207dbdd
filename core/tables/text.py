"""Tables as delimited text."""

import csv
import io
import re
from dataclasses import replace

import charset_normalizer
import polars as pl

from semidual.core.errors import InvalidInput
from semidual.core.limits import Limits
from semidual.core.tables import numbers
from semidual.core.tables.layout import SAMPLE_ROWS, find_table
from semidual.core.tables.table import Dialect, Options, Table

ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
# A spreadsheet would run these when it opens the file.
FORMULA = r"^(\s*([=@]|[+\-].*[(|!]))"


def read(data: bytes, options: Options, limits: Limits) -> Table:
    decoded = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=1).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise InvalidInput("The file is not a table in a known format. Save it as UTF-8 CSV.")
    if "\n" not in text:
        text = text.replace("\r", "\n")
    sample = [line for line in text[: 2**22].split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS] if line.strip()]
    separator, width = _separator_and_width(sample)
    limits.check_shape(text.count("\n") - 1, width)

    # One more column than the sample shows, to notice a longer row further down.
    labels = separator.join(map(str, range(width + 1)))
    try:
        grid = pl.read_csv(
            f"{labels}\n{text}".encode(),
            separator=separator,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        raise InvalidInput(_bad_quote(text)) from error
    table = find_table(grid, options.header)
    mark = numbers.decimal_mark(table.frame, separator)
    bom = decoded.bom or decoded.encoding not in ("ascii", "utf_8")
    return replace(table, dialect=Dialect(separator, mark, bom))


def write(table: Table, separator: str | None) -> bytes:
    """In the table's own dialect, unless `separator` says otherwise."""
    frame, names, dialect = table.frame, table.names, table.dialect or Dialect()
    header = (
        pl.DataFrame([names], orient="row").select(pl.all().replace("", None)) if names else None
    )
    if table.dialect is None:  # It was typed as text, so it must not turn into a formula.
        defuse = pl.col(pl.String).str.replace(FORMULA, "'${1}")
        frame, header = (
            frame.with_columns(defuse),
            None if header is None else header.select(defuse),
        )
    buffer = io.BytesIO()
    buffer.write("\ufeff".encode() * dialect.bom)
    for part in (frame,) if header is None else (header, frame):
        part.write_csv(
            buffer,
            include_header=False,
            separator=separator or dialect.separator,
            decimal_comma=dialect.decimal_mark == ",",
        )
    return buffer.getvalue()


def _separator_and_width(lines: list[str]) -> tuple[str, int]:
    """The first separator that splits most rows and leaves a number in them.

    The comma comes last, since it also occurs inside numbers.
    """
    for separator in "\t;|,":
        try:
            rows = list(csv.reader((line.rstrip("\r") for line in lines), delimiter=separator))
        except csv.Error as error:
            raise InvalidInput(f"The file is not readable as CSV: {error}.") from error
        split = [row for row in rows[len(rows) // 2 :] if len(row) > 1]
        cells = pl.Series([cell for row in split[-20:] for cell in row], dtype=pl.String)
        if 4 * len(split) > len(rows) and numbers.is_number(cells).any():
            break
    if (
        separator == ","
        and len(rows) > 1
        and len(rows[0]) == 1 < len(rows[1])
        and all(re.fullmatch(r"-?\d+(,\d+)?\s*", line) for line in lines[1:])
    ):
        raise InvalidInput(
            f"Row 2, {lines[1].strip()!r}, could be one number with a decimal comma or two "
            "columns. Use decimal points, or give the header one name for each column."
        )
    return separator, max(map(len, rows), default=1)


def _bad_quote(text: str) -> str:
    lines = enumerate(io.StringIO(text), start=1)
    row = next((f"Row {number}" for number, line in lines if line.count('"') % 2), "A row")
    return f'{row} has a stray quote ("). Double it and quote the cell, or remove it.'
