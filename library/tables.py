"""Reads a caller's table, and hands it back with its rows moved: in memory, or as a file."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from semidual.core.arrays import Array
from semidual.core.limits import Limits
from semidual.core.tables import formats, frames
from semidual.core.tables.annotated import is_anndata
from semidual.core.tables.features import Features
from semidual.core.tables.media import Format
from semidual.core.tables.table import Options, Table
from semidual.library import outputs
from semidual.library.inputs import is_path


@dataclass(frozen=True)
class Loaded:
    """`format` is what a file proved to have, and None for data in memory."""

    data: Any
    table: Table
    format: Format | None
    options: Options
    limits: Limits

    @classmethod
    def of(cls, data: Any, options: Options, limits: Limits) -> Loaded:
        if is_path(data):
            content, declared = Path(data).read_bytes(), Format.of_file(os.fspath(data))
            return cls(data, *formats.load(content, declared, options, limits), options, limits)
        known = options.columns if is_anndata(data) else None
        table = frames.as_table(data, known, options.matrix)
        limits.check_shape(len(table.cells), table.width)
        return cls(data, table, None, options, limits)

    def moved(self, features: Features, points: Array) -> Any:
        """Like the data. An h5ad file gives an AnnData, and another file a frame or an array."""
        if self.format is None:
            return frames.like(self.data, features, points, self.options.matrix)
        if self.format == Format.H5AD:
            import anndata

            content = b"".join(formats.write(self.table, features, points, self.format))
            # It hands its argument to h5py, which takes an open file as well as a path.
            return anndata.read_h5ad(io.BytesIO(content))  # type: ignore[arg-type]
        cells = self.table.with_points(features.columns, points, features.kept)
        if cells.names is None or len(set(cells.labels)) < cells.width:
            return cells.cells
        return pl.DataFrame(dict(zip(cells.labels, cells.frame, strict=True)))

    def write(self, features: Features, points: Array, path: Path, format_: Format | None) -> None:
        """With no format, in the file's own."""
        format_ = format_ or self.format
        assert format_, "Only files are written."
        formats.check_written_size(self.table, format_, self.limits)
        pieces = formats.write(self.table, features, points, format_)
        outputs.write(path, outputs.zipped(pieces) if path.suffix.lower() == ".gz" else pieces)
