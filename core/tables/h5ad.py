"""Tables as h5ad files. Only obs and one matrix are unpacked; the answer is the file, added to."""

import io
import math
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal

import h5py
import numpy as np
from anndata.io import read_elem, write_elem
from scipy import sparse

from semidual.core.arrays import Array
from semidual.core.errors import InvalidInput, SemidualError, UnsupportedFormat
from semidual.core.limits import Limits
from semidual.core.tables import annotated, h5ad_probe
from semidual.core.tables.features import Features
from semidual.core.tables.media import Format
from semidual.core.tables.table import Options, Origin, Table

OBJECT_BYTES = 64  # What a string takes in memory, beyond its letters.
PROBE_SECONDS, PROBE_BYTES_PER_SECOND = 20, 10**7


def read(data: bytes, options: Options, limits: Limits) -> Table:
    _probe(data, limits)
    with _opened(io.BytesIO(data), "r") as file:
        _refuse_links(file)
        if not isinstance(file.get("obs"), h5py.Group):
            raise UnsupportedFormat(
                "The HDF5 file is not an AnnData, or is one from before anndata 0.7. "
                "Load it, and save it with `write_h5ad`."
            )
        reader = _Reader(file, limits)
        matrix = reader.matrix(options.matrix)
        table = annotated.as_table(matrix, reader.read(file["obs"]), options.columns, limits)
    return replace(table, origin=Origin(Format.H5AD, data, limits, matrix.path))


def write(table: Table, features: Features, points: Array) -> list[bytes | memoryview]:
    assert table.origin
    buffer, limits = io.BytesIO(table.origin.data), table.origin.limits
    rows = table.positions_of(features.kept)
    with _opened(buffer, "r+") as file:
        matrix = _Reader(file, limits).matrix(table.origin.matrix)
        result = annotated.moved(matrix, features, points, rows, limits)
        part, _, name = matrix.result_path.partition("/")
        if part not in file:
            write_elem(file, part, {})
        write_elem(file[part], name, result)
    return [buffer.getbuffer()]


class _Reader:
    """Unpacks a file's elements, as long as they stay within the limit together."""

    def __init__(self, file: Any, limits: Limits) -> None:
        self.file, self.limits, self.unpacked = file, limits, 0

    def matrix(self, key: str | None) -> annotated.Matrix:
        paths = ["X"] * ("X" in self.file)
        paths += [f"{part}/{n}" for part in ("layers", "obsm") for n in self.file.get(part, ())]
        path = annotated.choose(key, paths)
        element = self.file[path]
        if element.attrs.get("encoding-type") == "dataframe":
            frame = self.read(element)
            rows, _ = annotated.check_shape(path, frame.shape, self.limits)
            return annotated.Matrix(path, rows, list(map(str, frame)), frame.to_numpy, paths)
        shape = element.shape if isinstance(element, h5py.Dataset) else element.attrs["shape"]
        rows, width = annotated.check_shape(path, list(map(int, shape)), self.limits)
        return annotated.Matrix(
            path, rows, self._names(path, width), lambda: self._values(element), paths
        )

    def read(self, element: Any) -> Any:
        self._count(_unpacked_bytes(element))
        if isinstance(element, h5py.Dataset):
            return element.asstr()[()] if h5py.check_string_dtype(element.dtype) else element[()]
        return read_elem(element)

    def _count(self, size: int) -> None:
        self.unpacked += size
        self.limits.check("max_decompressed_bytes", self.unpacked, "Bytes in the unpacked h5ad")

    def _names(self, path: str, width: int) -> list[str]:
        if path.startswith("obsm/"):
            self._count(2 * OBJECT_BYTES * width)
            return annotated.numbered(path, width)
        var = self.file["var"]
        names = list(map(str, self.read(var[var.attrs["_index"]])))
        if len(names) != width:
            raise ValueError(f"{path} has {width:,} columns, but var has {len(names):,} rows")
        return names

    def _values(self, element: Any) -> Any:
        values = self.read(element)
        if sparse.issparse(values):  # scipy's routines trust the indices, and would crash.
            values.check_format(full_check=True)
            if (np.diff(values.indptr) < 0).any():
                raise ValueError("the sparse matrix's rows are out of order")
        return values


@contextmanager
def _opened(buffer: io.BytesIO, mode: Literal["r", "r+"]) -> Iterator[Any]:
    try:
        with h5py.File(buffer, mode) as file:
            yield file
    except SemidualError:
        raise
    except Exception as error:  # h5py and anndata raise errors of every kind on a damaged file.
        raise _damaged(str(error)) from error


def _probe(data: bytes, limits: Limits) -> None:
    # -P, or this folder's json.py and numbers.py would hide the standard library's.
    command = [sys.executable, "-P", h5ad_probe.__file__, str(limits.max_decompressed_bytes)]
    seconds = PROBE_SECONDS + len(data) / PROBE_BYTES_PER_SECOND
    try:
        probe = subprocess.run(command, input=data, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired as error:
        raise _damaged(f"it could not be read in {seconds:.0f} seconds") from error
    if probe.returncode:
        complaint = probe.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise _damaged(complaint or "HDF5 cannot read it")
    limits.check("max_decompressed_bytes", int(probe.stdout), "Bytes in the h5ad file's text")


def _damaged(cause: str) -> InvalidInput:
    return InvalidInput(
        f"The h5ad file is damaged or truncated: {cause[:200]}. Copy or save it again."
    )


def _refuse_links(file: Any) -> None:
    """HDF5 can point at other files on this machine, or at one array from many places.

    anndata writes no such links, and listing them does not follow them.
    """
    names: list[bytes] = []
    file.id.links.visit(names.append)
    for name in names:
        if file.id.links.get_info(name).type != h5py.h5l.TYPE_HARD or _is_elsewhere(file[name]):
            raise InvalidInput(
                f"In the h5ad file, {name.decode(errors='replace')[:80]!r} is a link to data that "
                "are kept elsewhere. Load it, and save it whole with `write_h5ad`."
            )


def _is_elsewhere(element: Any) -> bool:
    outside = isinstance(element, h5py.Dataset) and (element.is_virtual or element.external)
    return bool(outside or h5py.h5o.get_info(element.id).rc > 1)


def _unpacked_bytes(element: Any) -> int:
    """By the declared shapes, since compressed or unwritten data take next to no room."""
    if isinstance(element, h5py.Group):
        columns = list(element.attrs.get("column-order", ()))
        if len(set(columns)) < len(columns):
            raise ValueError(f"{element.name} lists a column twice")
        return sum(map(_unpacked_bytes, element.values()))
    each = element.dtype.itemsize
    if element.dtype.kind in "OS":
        each += OBJECT_BYTES + len(element.fillvalue or b"")
    return int(each * max(math.prod(element.shape), math.prod(element.chunks or ())))
