"""pandas' columns as polars', whose own conversion needs pyarrow."""

from typing import Any

import numpy as np
import polars as pl


def from_pandas(name: str, column: Any) -> pl.Series:
    """Only numbers, categories and text matter here. Missing text is empty."""
    if column.dtype.kind in "iu" and not column.hasnans:
        return pl.Series(name, column.to_numpy(f"{column.dtype.kind}8"))
    if column.dtype.kind in "iuf":
        return pl.Series(name, column.to_numpy(float, na_value=np.nan), nan_to_null=True)
    if column.dtype.name == "category":
        # A missing value has the code −1, and so takes the last of these.
        texts = pl.Series(name, [*column.cat.categories.astype(str), ""], pl.Categorical)
        return texts.gather(column.cat.codes.to_numpy(np.int64))
    return pl.Series(name, column.astype(str).where(column.notna(), "").tolist(), pl.String)
