"""The map that users hold: it moves arrays, frames and tables, and lives in one file."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from semidual.core.arrays import Array, blocks
from semidual.core.choices import Direction
from semidual.core.devices import one_thread, usable_cores
from semidual.core.errors import InvalidInput, warn_outside
from semidual.core.maps import file
from semidual.core.maps.module import MapModule
from semidual.core.maps.stages import Stage
from semidual.core.maps.transport import Transport
from semidual.core.reports import MapInfo, Quality
from semidual.core.tables import frames
from semidual.core.tables.features import Features, check_transformable, for_map, labels
from semidual.core.tables.table import Options, Table

MOST_THREADS = 8
MARGIN = 0.25  # A point is far outside once it is this share of a column's range beyond it.


@dataclass(frozen=True, repr=False, eq=False)
class Map:
    """`stages` work in the user's units, and `units` leads to those in which the cost is Euclidean.

    `ranges` has each column's least and greatest value, for the source and then the target.
    """

    stages: Transport
    units: Transport
    ranges: Array
    info: MapInfo

    def transport(
        self,
        points: Any,
        direction: Direction = "forward",
        t: float = 1.0,
        *,
        columns: Sequence[str] | None = None,
        drop_bad_rows: bool = False,
        matrix: str | None = None,
    ) -> Any:
        """(1 − t)x + tT(x), in a copy of the table whose other columns are kept.

        A tensor keeps its dtype, device and leading dimensions, and passes gradients on.
        `matrix` names what to move in an AnnData.
        """
        rows = self._rows_of(points) if isinstance(points, Tensor) else points
        table = frames.as_table(rows, columns or self.info.columns, matrix)
        features = self.select(table, Options(columns, drop_bad_rows=drop_bad_rows))
        moved = self.move(features.points, direction, t)
        warn_outside(*self.outside(features.points, direction))
        result = frames.like(rows, features, moved, matrix)
        if not isinstance(points, Tensor):
            return result
        if points.requires_grad and torch.is_grad_enabled():
            result = self._with_gradients(rows, features, direction, t)
        return result.reshape(points.shape) if features.kept is None else result

    __call__ = transport

    def inverse(self, points: Any, t: float = 1.0, **options: Any) -> Any:
        return self.transport(points, "inverse", t, **options)

    @property
    def quality(self) -> Quality:
        return self.info.quality

    @property
    def w2_squared(self) -> float:
        return self.info.w2_squared

    def select(self, table: Table, options: Options) -> Features:
        return for_map(table, self.info.columns, self.info.dim, options)

    def move(self, points: Array, direction: Direction = "forward", t: float = 1.0) -> Array:
        if direction not in ("forward", "inverse") or not 0 <= t <= 1:
            raise InvalidInput("direction must be 'forward' or 'inverse', and t from 0 to 1.")
        check_transformable(points, self.info.transform, self.info.columns, "the points")

        @one_thread
        @np.errstate(all="ignore")
        def move_block(x: Array, out: Array) -> None:
            out[:] = self.stages(x, direction)
            if t < 1:
                out[:] = (1 - t) * x + t * out

        moved = np.empty(points.shape)
        parts = blocks(points), blocks(moved)
        if len(parts[0]) > 1:  # A thread for each block is twice as fast as the libraries' own.
            with ThreadPoolExecutor(min(usable_cores(), MOST_THREADS)) as pool:
                list(pool.map(move_block, *parts))
        else:
            move_block(points, moved)
        if not np.isfinite(moved.sum()):
            row = np.isfinite(moved).all(axis=1).argmin() + 1
            raise InvalidInput(f"The point in row {row} is too far from the training data to move.")
        return moved

    def in_cost_units(self, points: Array) -> Array:
        """The forward map, from and to the units of the cost."""
        return self.units(self.stages(self.units(points, "inverse")))

    def outside(self, points: Array, direction: Direction = "forward") -> tuple[int, list[str]]:
        """How many points lie far outside the training data, and in which columns."""
        low, high = self.ranges[int(direction == "inverse")]
        low, high = low - MARGIN * (high - low), high + MARGIN * (high - low)
        count, columns = 0, np.zeros(self.info.dim, bool)
        for block in blocks(points):
            if (far := (block < low) | (block > high)).any():
                count, columns = count + int(far.any(axis=1).sum()), columns | far.any(axis=0)
        return count, list(compress(labels(self.info.columns, self.info.dim), columns))

    def to_torch(self, direction: Direction = "forward") -> MapModule:
        """A differentiable copy, in the user's units. Its columns are in the order of `info`'s."""
        return MapModule(self._stage(direction), self.info.dim)

    def to_onnx(self, direction: Direction = "forward") -> bytes:
        """An ONNX file's content, from `points` to `moved`. Its metadata names the columns."""
        from semidual.core.maps.export import trace

        metadata = {"direction": direction, "columns": json.dumps(self.info.columns)}
        return trace.to_onnx(self._stage(direction), self.ranges, metadata)

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_bytes(self.to_bytes())

    def to_bytes(self) -> bytes:
        return file.write(self.stages, self.units, self.ranges, self.info)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Map":
        return cls(*file.read(data))

    def _stage(self, direction: Direction) -> Stage:
        if direction not in ("forward", "inverse"):
            raise InvalidInput("direction must be 'forward' or 'inverse'.")
        return self.stages.forward if direction == "forward" else self.stages.inverse

    def _rows_of(self, points: Tensor) -> Tensor:
        """A vector is one point, unless points are single numbers."""
        if points.ndim < 2 and self.info.dim == 1:
            return points.reshape(-1, 1)
        return points.flatten(end_dim=-2) if points.ndim > 1 else points.reshape(1, -1)

    def _with_gradients(
        self, rows: Tensor, features: Features, direction: Direction, t: float
    ) -> Tensor:
        """The same move through autograd, on the rows' own device."""
        kept = rows if features.kept is None else rows[features.kept]
        x, result = kept[:, features.columns], kept.clone()
        result[:, features.columns] = x.lerp(self.to_torch(direction).to(x.device)(x), t)
        return result

    def __repr__(self) -> str:
        return f"<Map: {self.info.estimator}, dim {self.info.dim}. {self.quality.verdict}>"
