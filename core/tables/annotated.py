"""An AnnData as a table: the columns of one matrix, then the cells' names and their `obs`.

Matrices are named by their paths in an h5ad file: `X`, `layers/counts` or `obsm/X_pca`.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import polars as pl

from semidual.core.arrays import Array
from semidual.core.errors import InvalidInput, TooLarge
from semidual.core.limits import Limits
from semidual.core.tables.channels import known_as
from semidual.core.tables.features import Features, listed, match
from semidual.core.tables.series import from_pandas
from semidual.core.tables.table import Table

RESULT = "semidual"


@dataclass(frozen=True)
class Matrix:
    """It is read only once its size is known to be acceptable."""

    path: str
    rows: int
    names: list[str]
    read: Callable[[], Any]  # Gives an array, or a sparse matrix.
    paths: Collection[str]  # Of all the matrices in its AnnData.

    @property
    def result_path(self) -> str:
        """Nothing is overwritten: a name that is taken gets a number, from 2."""
        path = f"{self.path}_{RESULT}" if self.path.startswith("obsm/") else f"layers/{RESULT}"
        numbered = (f"{path}_{n}" if n > 1 else path for n in count(1))
        return next(name for name in numbered if name not in self.paths)


def choose(key: str | None, paths: Collection[str]) -> str:
    """The path of the matrix that the user named."""
    key = key or "X"
    if key in paths:
        return key
    found = [path for path in paths if path.partition("/")[2] == key]
    if len(found) > 1:
        raise InvalidInput(f"Two matrices have that name. Set `matrix` to one of {listed(found)}.")
    if not found:
        keys = listed([path.partition("/")[2] or path for path in paths]) or "none"
        raise InvalidInput(f"There is no matrix {key[:50]!r}. Set `matrix` to one of: {keys}.")
    return found[0]


def check_shape(path: str, shape: Sequence[int], limits: Limits) -> tuple[int, int]:
    if len(shape) != 2 or min(shape) < 1:
        raise InvalidInput(
            f"The matrix {path} has the shape {tuple(shape)}. It needs a row for each cell, and "
            "at least one column."
        )
    limits.check("max_rows", shape[0], f"Rows in {path}")
    return shape[0], shape[1]


def numbered(path: str, width: int) -> list[str]:
    """Names for the columns of an obsm array: X_pca_1, X_pca_2 and so on."""
    return [f"{path.removeprefix('obsm/')}_{j + 1}" for j in range(width)]


def as_table(matrix: Matrix, obs: Any, wanted: Sequence[str] | None, limits: Limits) -> Table:
    """Of a matrix that is too large as a whole, the table has only the `wanted` columns."""
    if len(obs) != matrix.rows:
        raise InvalidInput(
            f"The matrix {matrix.path} has {matrix.rows:,} rows, but obs has {len(obs):,}. "
            "Save the AnnData again."
        )
    genes = {name.strip() for name in matrix.names}
    notes = [str(obs.index.name or "obs_names"), *map(str, obs.columns)]
    notes = [f"obs/{name}" if name.strip() in genes else name for name in notes]
    columns = _affordable(matrix, notes, wanted, limits)
    limits.check_shape(matrix.rows, len(columns) + len(notes), f"the matrix {matrix.path}")

    values = _numbers(matrix)
    values = values if len(columns) == len(matrix.names) else values[:, columns]
    values = values.toarray(order="F") if _is_sparse(values) else values
    sources = [obs.index.to_series(), *(obs.iloc[:, j] for j in range(obs.shape[1]))]
    cells = pl.from_numpy(values.astype(_float_type(values), copy=False), orient="row").hstack(
        [from_pandas(f"obs_{j}", column) for j, column in enumerate(sources)]
    )
    reasons = ["row names"] + ["in obs"] * obs.shape[1]
    return Table(
        cells,
        [matrix.names[j] for j in columns] + notes,
        set_aside=dict(enumerate(reasons, start=len(columns))),
    )


def moved(
    matrix: Matrix, features: Features, points: Array, rows: np.ndarray, limits: Limits
) -> Any:
    """The matrix with `points` in these rows. In the other rows, the moved columns are NaN."""
    from scipy import sparse  # Slow to import, and only an AnnData needs it.

    columns = _columns_of(matrix, features)
    source = _numbers(matrix)
    block = np.full((matrix.rows, len(columns)), np.nan, _float_type(source))
    block[rows] = points
    if _is_sparse(source) and len(columns) < len(matrix.names):
        others = np.setdiff1d(np.arange(len(matrix.names)), columns)
        joined = sparse.hstack([sparse.csr_matrix(block), source[:, others]], "csr", block.dtype)
        return sparse.csr_matrix(joined[:, np.argsort(np.append(columns, others))]).sorted_indices()
    size = block.itemsize * matrix.rows * len(matrix.names)
    limits.check("max_decompressed_bytes", size, f"Bytes in the moved copy of {matrix.path}")
    result = np.empty_like(block) if _is_sparse(source) else source.astype(block.dtype)
    result[:, columns] = block
    return result


def is_anndata(data: Any) -> bool:
    """Without importing anndata."""
    return any(kind.__name__ == "AnnData" for kind in type(data).__mro__)


def in_memory(data: Any, key: str | None, limits: Limits) -> Matrix:
    paths = ["X"] * (data.X is not None)
    paths += [
        f"{part}/{name}" for part in ("layers", "obsm") for name in getattr(data, part) if name
    ]
    path = choose(key, paths)
    part, _, name = path.partition("/")
    values = getattr(data, part)[name] if name else data.X
    rows, width = check_shape(path, values.shape, limits)
    names = getattr(values, "columns", numbered(path, width)) if part == "obsm" else data.var_names
    # A backed AnnData leaves its X on disk.
    read = getattr(values, "to_memory", lambda: values)
    return Matrix(path, rows, list(map(str, names)), read, paths)


def like(data: Any, features: Features, points: Array, key: str | None) -> Any:
    """A copy of the AnnData, with the moved matrix added."""
    limits = Limits()
    matrix = in_memory(data, key, limits)
    rows = np.arange(matrix.rows) if features.kept is None else np.flatnonzero(features.kept)
    result = moved(matrix, features, points, rows, limits)
    copy = data.to_memory(copy=True) if data.isbacked else data.copy()
    part, _, name = matrix.result_path.partition("/")
    getattr(copy, part)[name] = result
    return copy


def _affordable(
    matrix: Matrix, notes: list[str], wanted: Sequence[str] | None, limits: Limits
) -> list[int]:
    """The columns to make dense."""
    width = len(matrix.names)
    most = min(limits.max_dim, limits.max_decompressed_bytes // (8 * matrix.rows) - len(notes))
    if width <= most:
        return list(range(width))
    if wanted:
        chosen = match(matrix.names + notes, wanted, f"The matrix {matrix.path}")
        if 0 < len(columns := sorted(j for j in chosen if j < width)) <= most:
            return columns
    keys = [p[5:] for p in matrix.paths if p.startswith("obsm/") and p != matrix.path]
    present = f"there are {listed(keys)}" if keys else "there is none yet, so run a PCA first"
    limit = "MAX_DIM" if most == limits.max_dim else "MAX_DECOMPRESSED_BYTES"
    raise TooLarge(
        f"The matrix {matrix.path} has {width:,} columns for {matrix.rows:,} cells, and "
        f"SEMIDUAL_{limit} allows {max(most, 0):,}. Set `matrix` to an obsm key such as X_pca "
        f"({present}), or choose fewer genes with `columns`."
    )


def _columns_of(matrix: Matrix, features: Features) -> list[int]:
    """By name, since the table may have had only some of the matrix's columns."""
    assert features.names
    positions = {name.strip(): j for j, name in enumerate(known_as(matrix.names, features.names))}
    if others := [name for name in features.names if name not in positions]:
        raise InvalidInput(
            f"In an AnnData, only the columns of the matrix {matrix.path} can be moved, and not "
            f"{listed(others)}. Put the features together in an obsm key, and set `matrix` to it."
        )
    return [positions[name] for name in features.names]


def _numbers(matrix: Matrix) -> Any:
    values = matrix.read()
    values = values if _is_sparse(values) else np.asarray(values)
    if values.dtype.kind not in "biuf":
        raise InvalidInput(
            f"The matrix {matrix.path} holds {values.dtype}, and not numbers. "
            "Choose another with `matrix`."
        )
    return values


def _float_type(values: Any) -> type[np.floating[Any]]:
    """Single precision stays single, as the rest of an AnnData is."""
    return np.float32 if values.dtype.kind == "f" and values.dtype.itemsize <= 4 else np.float64


def _is_sparse(values: Any) -> bool:
    return hasattr(values, "nnz")
