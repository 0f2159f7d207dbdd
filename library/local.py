"""Fitting, loading and applying maps with no service."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from semidual.core.choices import Cost, Direction, Preset, Transform
from semidual.core.estimators.neural import Neural
from semidual.core.fitting import fit as fitting
from semidual.core.fitting.composite import Composite
from semidual.core.fitting.problem import Problem
from semidual.core.limits import Limits
from semidual.core.maps.map import Map
from semidual.core.measure.measure import Measure
from semidual.core.spec.experiment import COFACTOR, RunPlan, Spec
from semidual.core.tables.table import Options
from semidual.library import outputs
from semidual.library.jobs import Jobs
from semidual.library.keywords import plain
from semidual.library.samples import read_samples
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
    progress: bool | None = None,
    **solver: Any,
) -> Map:
    """Learn the optimal map between two arrays, frames, AnnData or files, as the service would.

    `by` names a column, and `between` two of its values, which pick the source's rows and the
    target's from one table. `matrix` is what to move in an AnnData: `X`, a layer or an `obsm` key.
    `weights` is a column's name, or a pair with an array, a name or None for each sample.
    A `progress` bar shows in terminals and notebooks, unless it is turned on or off.
    `solver` overrides the preset's settings, as in an experiment's spec.
    """
    spec = Spec.of_fit(
        {"preset": preset, **plain(solver)},
        cost=cost,
        transform=transform,
        cofactor=cofactor,
        keep_shares=keep_shares,
        seed=plain(seed),
    )
    options = Options(columns, header, sheet, drop_bad_rows, matrix)
    problem = _problem(*read_samples(source, target, by, between, weights, options), spec)
    with Jobs(1, device, progress) as jobs:
        neural = Neural(spec.request(RunPlan(spec.seed)), spec.seed, jobs.start("Fitting"))
        return fitting.fit(problem, Composite(neural)).map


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


def _problem(source: Measure, target: Measure, columns: list[str] | None, spec: Spec) -> Problem:
    spec.for_rows(len(source), len(target)).plans(Limits(), source.dim)  # For their refusals.
    return Problem.of_tables(source, target, columns, spec)
