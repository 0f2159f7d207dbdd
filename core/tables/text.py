"""Tables as delimited text."""

import csv
import io
import re
from dataclasses import replace

import polars as pl
from bs4 import UnicodeDammit

from semidual.core.errors import InvalidInput
from semidual.core.limits import Limits
from semidual.core.tables import numbers
from semidual.core.tables.layout import SAMPLE_ROWS, find_table
from semidual.core.tables.table import Dialect, Options, Table

SPARE_COLUMNS = 4
# After a BOM. Latin-1 takes the five bytes that Windows-1252 lacks, so nothing is ever guessed.
ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
GROUPED = r"[+-]?\d{1,3}( \d{3})+(\.\d+)?"
COMMA_DECIMALS = r"-?\d+(,\d+)?(\s+-?\d+(,\d+)?)*\s*"
# A spreadsheet would run these when it opens the file.
FORMULA = r"^\s*[=@+\-]"
HARMLESS = r"^\s*([+\-]+|[+\-][\d.,]+([eE][+\-]?\d+)?)\s*$"
ROW_NAME = r"\d+(\.\d{1,3})?"  # R numbers rows, and calls a second copy of row 7 "7.1".


def read(data: bytes, options: Options, limits: Limits, tsv: bool = False) -> Table:
    decoded = UnicodeDammit(data or b"\n", user_encodings=ENCODINGS)
    if "\0" in (text := decoded.unicode_markup or ""):
        raise InvalidInput("The file is not a table in a known format. Save it as UTF-8 CSV.")
    if "\n" not in text:
        text = text.replace("\r", "\n")
    text = _single_spaced(text)
    sample = _sample(text)
    separator, rows = _split(sample)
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
    bom = bool(decoded.detector.sniffed_encoding) or decoded.original_encoding != "utf-8"
    return replace(table, dialect=Dialect(separator, mark, bom, tsv))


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
            part = part.with_columns(_guarded(c) for c in part if c.dtype == pl.String)
        part.write_csv(
            buffer,
            include_header=False,
            separator="\t" if tabs else dialect.separator,
            decimal_comma=dialect.decimal_mark == ",",
        )
    return buffer.getvalue()


def _guarded(text: pl.Series) -> pl.Series:
    formulas = text.str.contains(FORMULA) & ~text.str.contains(HARMLESS)
    if not formulas.any():
        return text
    return text.str.replace("^", "'").zip_with(formulas.fill_null(False), text)


def _sample(text: str) -> list[str]:
    return [line for line in text[: 2**22].split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS] if line.strip()]


def _single_spaced(text: str) -> str:
    """Numbers between spaces, without the padding that aligns them or numpy.savetxt's comments.

    The last comment is their header, if it has a name for each column. Other text is left as it is.
    """
    comments = re.match(r"(#.*\n)*", text)
    assert comments
    lines = _sample(text[comments.end() : 2**22])
    rows = [line.split() for line in lines]
    if re.search('[\t;|,"]', "".join(lines)) or not _is_spaced(rows[len(rows) // 2 :]):
        return re.sub(r"\A# ", "", text) if _is_spaced(_cells(lines[:20], " ")) else text
    *titles, last = comments[0].splitlines() or [""]
    names = next(csv.reader([re.sub(",? +|,", " ", last[1:].strip())], delimiter=" "), [])
    header = " ".join(f'"{name}"' for name in names) if len(names) == len(rows[-1]) else ""
    body = text[comments.end() :]
    if any(line.strip("\r").split(" ") != row for line, row in zip(lines, rows, strict=True)):
        body = re.sub(r"(?m)^ +| +(?= |\r?$)", "", body)
    return "\n" * len(titles) + f"{header}\n" * bool(last) + body


def _cells(lines: list[str], separator: str) -> list[list[str]]:
    lines = [line.rstrip("\r") for line in lines]
    try:
        return list(csv.reader(lines, delimiter=separator))
    except csv.Error:  # It refuses very long cells, which the real reader does not.
        return [line.split(separator) for line in lines]


def _split(lines: list[str]) -> tuple[str, list[list[str]]]:
    """By the first separator that splits most rows and leaves a number in them.

    The comma comes last, since it also occurs inside numbers. It still wins if it alone splits a
    header as it does the rows, for then the other separator is part of a text cell.
    """
    splits = {separator: _cells(lines, separator) for separator in "\t;|, "}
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
    if len(header) < 2 or _has_number(header) or {len(row) for row in body} != {len(header) + 1}:
        return False
    firsts, lasts = [row[0].strip() for row in body], [row[-1] for row in body]
    if not _has_number(body[0]) or not any(map(str.strip, lasts)):
        return False  # The first line is a title, or every row ends with a separator.
    counted = all(re.fullmatch(ROW_NAME, name) for name in firsts) and any(map(str.isdigit, firsts))
    if len(set(firsts)) == len(firsts) and (counted or not _has_number(firsts)):
        return True
    if _has_number(lasts):
        raise InvalidInput(
            f"The header has {len(header)} names, but the rows have {len(header) + 1} cells. "
            "Give every column a name."
        )
    return False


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
            "The numbers may be separated by spaces, or grouped with them. "
            "Use commas, semicolons or tabs."
        )


def _bad_quote(text: str) -> str:
    lines = enumerate(io.StringIO(text), start=1)
    row = next((f"Row {number}" for number, line in lines if line.count('"') % 2), "A row")
    return f'{row} has a stray quote ("). Double it and quote the cell, or remove it.'
