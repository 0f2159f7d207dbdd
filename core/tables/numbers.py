"""Numbers as people write them: 1234.5, 1234,5, 1,234.5, 1.234,5 or 1 234,5."""

from itertools import compress

import numpy as np
import polars as pl

MISSING = r"(?i)^(|-|\.|\?|n/?a|[+-]?nan|null|none|[+-]?inf(inity)?|#[a-z/0]+[!?]?)$"
# Anything meant as a number, readable or not, so that its column is never taken for text.
NUMBER_LIKE = (
    r"^[<>(]?[+\-−]?[$€£]?"
    r"(\d+|\d{1,3}([.,' \u00a0\u202f]\d{3})+)?([.,]\d*)?([eEdD][+\-]?\d+)?"
    r"\s?[%)\-]?$"
)
COMMA_DECIMAL = r"^[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][+-]?\d+)?$"
COMMA_GROUPED = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
DOT_GROUPED = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"


def stripped(text: pl.Series) -> pl.Series:
    return text.fill_null("").str.strip_chars()


def is_missing(text: pl.Series) -> pl.Series:
    return stripped(text).str.contains(MISSING)


def is_number(text: pl.Series) -> pl.Series:
    text = stripped(text)
    return text.str.contains(NUMBER_LIKE) & text.str.contains(r"^[^eEdD]*\d")


def is_numeric(text: pl.Series) -> bool:
    """Whether numbers make up most of the cells that are not missing, judged on a sample."""
    sample = text.drop_nulls()
    sample = sample if len(sample) < 4000 else sample.gather_every(len(sample) // 2000)
    plain = sample.cast(pl.Float64, strict=False).to_numpy()
    if 2 * np.isfinite(plain).sum() > len(sample):
        return True
    return 2 * is_number(sample).sum() >= max((~is_missing(sample)).sum(), 1)


def decimal_mark(frame: pl.DataFrame, separator: str) -> str | None:
    """The mark that a file shows beyond doubt. 1,5 does; 1,500 does only between semicolons."""
    has_comma = frame.select(pl.all().str.contains(",", literal=True).any()).row(0)
    if not any(has_comma) and separator != ";":
        return None
    hint = False
    for column in filter(is_numeric, compress(frame, has_comma)):
        text = _tidy(column.filter(column.str.contains(",", literal=True)))
        decimal = text.str.contains(COMMA_DECIMAL)
        if (decimal & ~text.str.contains(COMMA_GROUPED)).any():
            return ","
        hint = hint or decimal.any()
    cells = _tidy(pl.concat(frame.head(1000).get_columns()))
    if _shows_decimal_point(cells.filter(is_number(cells))):
        return "."
    # 1.500 among whole numbers like 990 is how German spreadsheets write them.
    counts = cells.str.contains(r"^\d{3}$").any() and cells.str.contains(DOT_GROUPED).any()
    return "," if separator == ";" and (hint or counts) else None


def parse(text: pl.Series, mark: str | None) -> pl.Series:
    """Floats, with null for whatever is unreadable, or could be read in two ways."""
    plain = text.cast(pl.Float64, strict=False)
    if mark != "," and plain.null_count() == text.null_count():
        return plain
    text = _tidy(text)
    if mark == "." or _shows_decimal_point(text):
        ungrouped = text.str.replace_all(",", "", literal=True)
        text = ungrouped.zip_with(text.str.contains(COMMA_GROUPED), text)
    elif mark == "," and text.str.contains(",", literal=True).any():
        text = text.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    elif mark == ",":  # 1.500, in a column that shows neither mark.
        text = text.set(text.str.contains(DOT_GROUPED), "")
    return text.cast(pl.Float64, strict=False)


def _shows_decimal_point(text: pl.Series) -> bool:
    return (text.str.contains(r"\.\d") & ~text.str.contains(DOT_GROUPED)).any()


def _tidy(text: pl.Series) -> pl.Series:
    text = stripped(text).str.replace("−", "-", literal=True)
    return text.str.replace_all(r"['\u00a0\u202f ](\d{3})", "${1}")
