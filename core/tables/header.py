"""Tells a table's header from the titles above it and the data below it."""

import re

import numpy as np
import polars as pl

from semidual.core.tables import numbers

UNIT = re.compile(r"|-|[(\[].*|.*[%°/].*|[kcmµunp]?(g|m|l|s|mol|v|a|hz|pa)|min|h|a\.?u\.?", re.I)


def header_and_first_row(
    sample: pl.DataFrame, lines: np.ndarray, header: bool | None
) -> tuple[int | None, int]:
    """Their positions in `sample`, which holds the first rows that are not empty."""
    cells = pl.concat(sample.get_columns())
    number, missing = (
        test(cells).to_numpy().reshape(sample.width, -1).T
        for test in (numbers.is_number, numbers.is_missing)
    )
    text = ~number & ~missing
    tail = slice(min((len(sample) + 1) // 2, len(sample) - 1), None)
    numeric = number[tail].sum(axis=0) >= np.maximum(text[tail].sum(axis=0), 1)
    if not numeric.any():
        return (None, 0) if header is False else (0, 1)

    is_data = number[:, numeric].sum(axis=1) >= np.maximum(text[:, numeric].sum(axis=1), 1)
    first = int(is_data.argmax())
    # A line such as "Subject,12" looks like data, until a whole row of names follows it.
    all_names, all_numbers = text[:, numeric].all(axis=1), number[:, numeric].all(axis=1)
    if not all_names[:first].any() and all_names[: all_numbers.argmax()].any():
        top = int(all_names.argmax())
        first = top + int(is_data[top:].argmax())

    # The header names more columns than a title can, which stands alone in the first.
    named = (~missing[:first, numeric]).sum(axis=1)
    if first and header is not False and named.max() > (numeric.sum() > 1 and numeric[0]):
        top, *others = map(int, np.flatnonzero(named == named.max()))
        for row in others:
            if lines[row] - lines[row - 1] > 1 or _is_title(sample.row(top), sample.row(row)):
                top = row
        return top, top + 1
    if header or (header is None and _numbers_are_names(sample[first:], numeric)):
        return first, first + 1
    is_title = text[:first].any(axis=1) & ((~missing[:first]).sum(axis=1) == 1)
    return None, int(np.append(is_title, False).argmin())


def _is_title(row: tuple[str | None, ...], below: tuple[str | None, ...]) -> bool:
    """Of two rows of text, whether the first is a title and not the names above their units."""
    wordy = any(re.search(r"\w[ :]", (cell or "").strip()) for cell in row)
    return wordy and not all(UNIT.fullmatch((cell or "").strip()) for cell in below)


def _numbers_are_names(sample: pl.DataFrame, numeric: np.ndarray) -> bool:
    """Wavelengths, years or pandas' 0, 1, 2: in order, and unlike the numbers under them."""
    cells = sample.select(pl.all().str.strip_chars().str.replace(",", ".", literal=True))
    over_index = not cells[0, 0] and len(cells) > 1 and cells[1:, 0].null_count() == 0
    cells = cells[:, [j for j in np.flatnonzero(numeric).tolist() if j or not over_index]]
    if not cells.width or len(cells) < 2:
        return False
    values = cells.cast(pl.Float64, strict=False).to_numpy()
    first, steps = values[0], np.diff(values[0])
    if np.isnan(first).any() or not (all(steps > 0) or all(steps < 0)):
        return False
    counting = cells.row(0) == tuple(map(str, range(cells.width)))
    if over_index and counting:
        return True

    whole = cells.select(pl.all().str.contains(r"^-?\d+$").fill_null(False)).to_numpy()
    if counting and not whole[1:].any():
        return cells.width > 2 or len(cells) > 4
    low, high = np.fmin.reduce(values[1:]), np.fmax.reduce(values[1:])
    far = np.all((first > 2 * high - low) | (first < 2 * low - high))
    unlike = far or (whole[0].all() and whole[1:].mean() < 0.1)
    return bool(unlike and cells.width > 1 and len(cells) > 10)
