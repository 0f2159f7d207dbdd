"""Tables as delimited text."""

import csv
import io
import math
import re
from dataclasses import replace

import charset_normalizer
import polars as pl

from semidual.core.errors import InvalidInput
from semidual.core.limits import Limits
from semidual.core.tables import numbers
from semidual.core.tables.layout import SAMPLE_ROWS, find_table
from semidual.core.tables.table import Dialect, Options, Table

SPARE_COLUMNS = 4
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
GROUPED = r"[+-]?\d{1,3}( \d{3})+(\.\d+)?"
COMMA_DECIMALS = r"-?\d+(,\d+)?(\s+-?\d+(,\d+)?)*\s*"
# A spreadsheet would run these when it opens the file.
FORMULA = r"^(\s*([=@]|[+\-].*[(|!]))"


def read(data: bytes, options: Options, limits: Limits) -> Table:
    decoded = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise InvalidInput("The file is not a table in a known format. Save it as UTF-8 CSV.")
    if "\n" not in text:
        text = text.replace("\r", "\n")
    sample = [line for line in text[: 2**22].split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS] if line.strip()]
    separator, rows = _split(sample)
    if separator == " " and text.startswith("# "):  # As numpy.savetxt writes a header.
        text, rows[0] = text[2:], rows[0][1:]
    _refuse_ambiguous(sample, rows, separator)
    width = max(map(len, rows), default=1)
    limits.check_shape(text.count("\n") - 1, width)

    # Columns to spare, to notice a longer row further down.
    labels = separator.join(map(str, range(width + SPARE_COLUMNS)))
    indent = separator * _lacks_row_names(rows)
    try:
        grid = pl.read_csv(
            f"{labels}\n{indent}{text}".encode(),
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


def write(table: Table, tabs: bool) -> bytes:
    """In the table's own dialect, as far as the choice between CSV and TSV allows."""
    dialect = table.dialect or Dialect()
    parts = [table.frame.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))]
    parts[0] = parts[0].with_columns(pl.col(pl.Duration).dt.to_string())
    if table.names:
        header = pl.DataFrame([table.names], orient="row")
        parts.insert(0, header.select(pl.all().replace("", None)))
    buffer = io.BytesIO()
    buffer.write("\ufeff".encode() * dialect.bom)
    for part in parts:
        if table.dialect is None:  # It was typed as text, so it must not turn into a formula.
            part = part.with_columns(pl.col(pl.String).str.replace(FORMULA, "'${1}"))
        part.write_csv(
            buffer,
            include_header=False,
            separator="\t" if tabs else dialect.separator,
            decimal_comma=dialect.decimal_mark == ",",
        )
    return buffer.getvalue()


def _split(lines: list[str]) -> tuple[str, list[list[str]]]:
    """By the first separator that splits most rows and leaves a number in them.

    The comma comes last, since it also occurs inside numbers. It still wins if it alone splits a
    header as it does the rows, for then the other separator is part of a text cell.
    """
    try:
        splits = {
            s: list(csv.reader(map(str.rstrip, lines, "\r" * len(lines)), delimiter=s))
            for s in "\t;|, "
        }
    except csv.Error as error:
        raise InvalidInput(f"The file is not readable as CSV: {error}.") from error
    commas, spaced = {len(row) for row in splits[","]}, splits.pop(" ")
    for separator, rows in splits.items():
        split = [row for row in rows[len(rows) // 2 :] if len(row) > 1]
        if 4 * len(split) > len(rows) and _has_number(
            [cell for row in split[-20:] for cell in row]
        ):
            outvoted = len(commas) == 1 and commas != {1} and len({len(row) for row in rows}) > 1
            if not outvoted:
                return separator, rows
    return (" ", spaced) if _is_spaced(spaced[len(spaced) // 2 :]) else (",", splits[","])


def _is_spaced(rows: list[list[str]]) -> bool:
    """Single spaces between numbers, as NumPy and R write them, and not as in 1 250 000."""
    if not rows or not all(map(all, rows)) or len({len(row) for row in rows}) > 1:
        return False
    grouped = all(re.fullmatch(GROUPED, " ".join(row)) for row in rows)
    cells = pl.Series([cell for row in rows[-20:] for cell in row], dtype=pl.String)
    return not grouped and numbers.is_number(cells).sum() > len(rows[-20:])


def _has_number(cells: list[str]) -> bool:
    return numbers.is_number(pl.Series(cells, dtype=pl.String)).any()


def _lacks_row_names(rows: list[list[str]]) -> bool:
    """R's write.table gives its first column, of row names, no place in the header."""
    header, *body = rows or [[]]
    names = {row[0] for row in body if len(row) == len(header) + 1 > 2 and row[-1].strip()}
    decimals = any(re.match(r"\s*[+-]?\d*[.,]\d", name) for name in names)
    return len(names) == len(body) > 0 and not decimals and not _has_number(header)


def _refuse_ambiguous(lines: list[str], rows: list[list[str]], separator: str) -> None:
    if len(rows) < 2:
        return
    one_name, spaced = len(rows[0]) == 1, _has_number(rows[0]) and len(lines[1].split()) > 1
    commas = separator == "," and len(rows[1]) > 1
    if commas and (one_name or spaced) and all(re.fullmatch(COMMA_DECIMALS, s) for s in lines[1:]):
        raise InvalidInput(
            f"Row 2, {lines[1].strip()[:60]!r}, has what could be one number with a decimal comma "
            "or two columns. Use decimal points, or give the header one name for each column."
        )
    if one_name and all(len(row) == 1 and re.search(r"\d +[-\d]", row[0]) for row in rows[1:]):
        raise InvalidInput(
            "The numbers may be separated by spaces, or padded or grouped with them. "
            "Use commas, semicolons or tabs."
        )


def _bad_quote(text: str) -> str:
    lines = enumerate(io.StringIO(text), start=1)
    row = next((f"Row {number}" for number, line in lines if line.count('"') % 2), "A row")
    return f'{row} has a stray quote ("). Double it and quote the cell, or remove it.'
