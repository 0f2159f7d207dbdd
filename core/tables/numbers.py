"""Numbers as people write them: 1234.5, 1234,5, 1,234.5, 1.234,5 or 1 234,5."""

import polars as pl

MISSING = r"(?i)^(|-|\.|\?|n/?a|[+-]?nan|null|none|[+-]?inf(inity)?|#[a-z/0]+[!?]?)$"
# Anything meant as a number, readable or not, so that its column is never taken for text.
NUMBER_LIKE = (
    r"^[<>]?[+\-−]?[$€£]?(\d+|\d{1,3}([.,' \u00a0\u202f]\d{3})+)?([.,]\d*)?([eEdD][+\-]?\d+)?\s?%?$"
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


def has_decimal_comma(text: pl.Series, separator: str) -> bool:
    """1,5 can only be a decimal. 1,500 counts as one only between semicolons."""
    text = _tidy(text.filter(text.str.contains(",", literal=True)))
    decimal = text.str.contains(COMMA_DECIMAL)
    return (decimal if separator == ";" else decimal & ~text.str.contains(COMMA_GROUPED)).any()


def parse(text: pl.Series, decimal_comma: bool) -> pl.Series:
    """Floats, with null for whatever is unreadable, or could be read in two ways.

    A grouping mark is accepted only in a column that also shows its decimal mark.
    """
    plain = text.cast(pl.Float64, strict=False)
    if not decimal_comma and plain.null_count() == text.null_count():
        return plain
    text = _tidy(text)
    with_comma, with_dot = (text.str.contains(mark, literal=True) for mark in ",.")
    dot_grouped = text.str.contains(DOT_GROUPED)
    if (with_dot & ~dot_grouped).any():
        text = text.str.replace_all(",", "", literal=True).zip_with(
            text.str.contains(COMMA_GROUPED), text
        )
    elif decimal_comma and with_comma.any():
        text = text.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    elif decimal_comma:
        text = text.set(dot_grouped, "")
    return text.cast(pl.Float64, strict=False)


def _tidy(text: pl.Series) -> pl.Series:
    text = stripped(text).str.replace("−", "-", literal=True)
    return text.str.replace_all(r"['\u00a0\u202f ](\d{3})", "${1}")
