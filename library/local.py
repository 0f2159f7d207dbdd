"""Fitting and loading maps with no service."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from semidual.core.choices import Cost, Preset, Transform
from semidual.core.devices import choose_device
from semidual.core.errors import warn_left_out
from semidual.core.estimators.neural import Neural
from semidual.core.fitting import fit as fitting
from semidual.core.fitting.composite import Composite
from semidual.core.fitting.problem import Problem
from semidual.core.limits import Limits
from semidual.core.maps.map import Map
from semidual.core.measure.measure import Measure
from semidual.core.solver.trainer import Job
from semidual.core.spec.experiment import COFACTOR, Spec
from semidual.core.tables import formats, frames
from semidual.core.tables.features import align, extract
from semidual.core.tables.media import Format
from semidual.core.tables.table import Options, Table
from semidual.core.tables.weights import for_each_side, with_weights


def fit(
    source: Any,
    target: Any,
    *,
    columns: list[str] | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    drop_bad_rows: bool = False,
    weights: str | Sequence[Any] | None = None,
    cost: Cost = "euclidean",
    transform: Transform = "none",
    cofactor: float = COFACTOR,
    keep_shares: bool = False,
    preset: Preset = "default",
    seed: int = 0,
    device: str = "auto",
    **solver: Any,
) -> Map:
    """Learn the optimal map between two arrays, data frames or files, as the service would.

    `weights` is a column's name, or a pair with an array, a name or None for each sample.
    `solver` overrides the preset's settings, as in an experiment's spec.
    """
    spec = Spec.of_fit(
        {"preset": preset, **solver},
        cost=cost,
        transform=transform,
        cofactor=cofactor,
        keep_shares=keep_shares,
        seed=seed,
    )
    where, trouble = choose_device(device)
    if trouble:
        warnings.warn(f"Training on the CPU, since {trouble}.", stacklevel=2)
    job, limits = Job(where), Limits()
    options = Options(columns, header, sheet, drop_bad_rows)
    problem = _problem(source, target, options, weights, spec, limits)
    return fitting.fit(problem, Composite(Neural(spec.solver.request(), seed, job))).map


def load(path: str | os.PathLike[str]) -> Map:
    """Open a map that was saved or exported."""
    return Map.from_bytes(Path(path).read_bytes())


def _problem(
    source: Any, target: Any, options: Options, weights: Any, spec: Spec, limits: Limits
) -> Problem:
    """What the service does with two uploads and a spec, with the same refusals."""
    tables = [_table(data, options, limits) for data in (source, frames.lined_up(source, target))]
    sides = for_each_side(weights, lambda side: tables[side].labels)
    x, y = (
        extract(table, options.columns, options.drop_bad_rows, column)
        for table, column in map(with_weights, tables, sides)
    )
    if options.columns is None:
        warn_left_out(x.ignored | y.ignored)
    order = align(x.names, y.names, (len(x.columns), len(y.columns)))
    spec.for_rows(len(x.points), len(y.points)).plans(limits, len(order))
    measures = Measure.of(x.points, x.weights), Measure.of(y.points[:, order], y.weights)
    return Problem.of_tables(*measures, x.names or y.names, spec)


def _table(data: Any, options: Options, limits: Limits) -> Table:
    if isinstance(data, str | os.PathLike):
        content, declared = Path(data).read_bytes(), Format.of_file(os.fspath(data))
        return formats.load(content, declared, options, limits)[0]
    table = frames.as_table(data)
    limits.check_shape(len(table.cells), table.width)
    return table
