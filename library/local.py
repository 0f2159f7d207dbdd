"""Fitting, loading and applying maps with no service."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from semidual.core.choices import Cost, Direction, Preset, Transform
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
from semidual.core.spec.experiment import COFACTOR, RunPlan, Spec
from semidual.core.spec.selection import Roles, rows_with, select
from semidual.core.tables import frames
from semidual.core.tables.features import Features, align
from semidual.core.tables.table import Options, Table
from semidual.core.tables.weights import for_each_side, with_weights
from semidual.library import outputs
from semidual.library.inputs import two_samples
from semidual.library.tables import Loaded


def fit(
    source: Any,
    target: Any = None,
    *,
    by: str | None = None,
    between: Sequence[Any] | None = None,
    matrix: str | None = None,
    columns: list[str] | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    drop_bad_rows: bool = False,
    weights: str | Sequence[Any] | None = None,
    cost: Cost = "euclidean",
    transform: Literal[Transform, "auto"] = "none",
    cofactor: float = COFACTOR,
    keep_shares: bool = False,
    preset: Preset = "default",
    seed: int = 0,
    device: str = "auto",
    **solver: Any,
) -> Map:
    """Learn the optimal map between two arrays, frames, AnnData or files, as the service would.

    `by` names a column, and `between` two of its values, which pick the source's rows and the
    target's from one table. `matrix` is what to move in an AnnData: `X`, a layer or an `obsm` key.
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
    options = Options(columns, header, sheet, drop_bad_rows, matrix)
    sides = two_samples(source, frames.lined_up(source, target), by, between)
    problem = _problem(sides, by, options, weights, spec, limits)
    return fitting.fit(problem, Composite(Neural(spec.request(RunPlan(seed)), seed, job))).map


def load(path: str | os.PathLike[str]) -> Map:
    """Open a map that was saved or exported."""
    return Map.from_bytes(Path(path).read_bytes())


def transport_file(
    map_: Map, path: Path, output: Path, direction: Direction, t: float, options: Options
) -> dict[str, Any]:
    """What `Client.transport_file` does, with no service."""
    format_, loaded = outputs.wanted_format(path, output), Loaded.of(path, options, Limits())
    features = map_.select(loaded.table, options)
    loaded.write(features, map_.move(features.points, direction, t), output, format_)
    outside, columns = map_.outside(features.points, direction)
    return {
        "output": os.fspath(output),
        "outside": outside,
        "outside_columns": columns,
        "sheets_left_out": list(loaded.table.sheets[1:]),
        "dropped_rows": features.dropped_rows,
    }


def _problem(
    sides: list[tuple[Any, Any]],
    by: str | None,
    options: Options,
    weights: Any,
    spec: Spec,
    limits: Limits,
) -> Problem:
    """What the service does with two uploads and a spec, with the same refusals."""
    (source, of_source), (target, of_target) = sides
    tables = [Loaded.of(source, options, limits).table]
    tables.append(tables[0] if target is source else Loaded.of(target, options, limits).table)

    def features(table: Table, value: Any, weights: Any) -> Features:
        table, column = with_weights(table, weights)
        rows = table if by is None else rows_with(table, by, value)
        return select(rows, options, Roles(column, by=by))[0]

    each = for_each_side(weights, lambda side: tables[side].labels)
    x, y = map(features, tables, (of_source, of_target), each)
    if options.columns is None:
        warn_left_out(x.ignored | y.ignored)
    order = align(x.names, y.names, (len(x.columns), len(y.columns)))
    spec.for_rows(len(x.points), len(y.points)).plans(limits, len(order))
    measures = Measure.of(x.points, x.weights), Measure.of(y.points[:, order], y.weights)
    return Problem.of_tables(*measures, x.names or y.names, spec)
