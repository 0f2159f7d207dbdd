"""Tables in memory: arrays and tensors, pandas or polars frames, xarray's objects and AnnData."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from semidual.core.errors import InvalidInput
from semidual.core.limits import Limits
from semidual.core.tables import annotated
from semidual.core.tables.features import Features, is_numbering
from semidual.core.tables.matrices import from_array
from semidual.core.tables.series import from_pandas
from semidual.core.tables.table import Table


def as_table(data: Any, known: Sequence[str] | None = None, matrix: str | None = None) -> Table:
    """pandas' default labels 0, 1, … count as names only if the `known` ones are the same.

    Of an AnnData's `matrix` with too many genes, only the `known` ones are read.
    """
    if annotated.is_anndata(data):
        limits = Limits()
        return annotated.as_table(
            annotated.in_memory(data, matrix, limits), data.obs, known, limits
        )
    if isinstance(data, pl.DataFrame):
        return Table(data, data.columns)
    data = _labelled(data)
    if not hasattr(data, "iloc"):
        return from_array(_array(data))
    data = data.to_frame() if data.ndim == 1 else data
    columns = [from_pandas(str(j), data.iloc[:, j]) for j in range(data.shape[1])]
    unnamed = list(data.columns) == list(range(data.shape[1])) and not is_numbering(known)
    return Table(pl.DataFrame(columns), None if unnamed else [str(name) for name in data.columns])


def lined_up(source: Any, target: Any) -> Any:
    """The target, with its columns in the source's order if both have the same integer labels."""
    frames = _labelled(source), _labelled(target)
    if not all(hasattr(frame, "iloc") and frame.ndim == 2 for frame in frames):
        return target
    first, second = (frame.columns for frame in frames)
    alike = first.dtype.kind == "i" and first.is_unique and set(first) == set(second)
    return frames[1][first] if alike else target


def like(data: Any, features: Features, points: np.ndarray, matrix: str | None = None) -> Any:
    """A copy of `data`, of its own kind, with `points` in place of its features.

    An AnnData keeps its `matrix`, and gets the moved one beside it.
    """
    if annotated.is_anndata(data):
        return annotated.like(data, features, points, matrix)
    columns, kept = features.columns, features.kept
    if isinstance(data, pl.DataFrame):
        return Table(data).with_points(columns, points, kept).cells
    if _is_xarray(data):
        moved = like(data.to_pandas(), features, points)
        data = data if kept is None else data.isel({next(iter(data.dims)): kept})
        if hasattr(data, "data_vars"):
            return data.copy(data={name: moved[name].to_numpy() for name in data.data_vars})
        return data.copy(data=moved.to_numpy())
    if not hasattr(data, "iloc"):
        table = as_table(data)
        array = np.asarray(table.with_points(columns, points, kept).cells)
        array = array[:, 0] if table.flat else array
        return _as_tensor(array, data) if _is_tensor(data) else array
    moved = data.to_frame() if data.ndim == 1 else data
    moved = (moved if kept is None else moved[kept]).copy()
    for j, values in zip(columns, points.T, strict=True):
        moved.isetitem(j, values)
    return moved.iloc[:, 0] if data.ndim == 1 else moved


def _is_tensor(data: Any) -> bool:
    return hasattr(data, "detach")


def _as_tensor(array: np.ndarray, tensor: Any) -> Any:
    """On the tensor's device, and in its dtype unless that holds only whole numbers."""
    return (tensor if tensor.is_floating_point() else tensor.double()).new_tensor(array)


def _is_xarray(data: Any) -> bool:
    return hasattr(data, "dims") and hasattr(data, "to_pandas")


def _labelled(data: Any) -> Any:
    """An xarray object as pandas', with its labels. Anything else as it is."""
    if not _is_xarray(data):
        return data
    try:
        frame = data.to_pandas()
    except ValueError as error:
        raise InvalidInput(
            f"The data have the dimensions {tuple(data.dims)}. Stack them into one for the rows, "
            "and at most one for the variables."
        ) from error
    return frame[list(data.data_vars)] if hasattr(data, "data_vars") else frame


def _array(data: Any) -> np.ndarray:
    if hasattr(data, "obsm"):
        raise InvalidInput("The object holds several tables. Pass one AnnData, or one matrix.")
    if hasattr(data, "toarray"):
        Limits().check_shape(data.shape[0], data.shape[-1], "the sparse matrix")
        return np.asarray(data.toarray())
    if _is_tensor(data):
        return np.asarray(data.detach().cpu().double())
    if np.ma.is_masked(data) and data.dtype.kind in "biuf":
        return np.asarray(data.astype(float).filled(np.nan))
    try:
        return np.asarray(data)
    except ValueError as error:
        raise InvalidInput("The rows differ in length. Give one row for each point.") from error
