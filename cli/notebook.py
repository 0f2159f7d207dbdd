"""Fitting and loading maps with no service."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from semidual.core.limits import Limits
from semidual.core.maps import Map
from semidual.core.recipe import Cost, Preset
from semidual.core.solver.devices import choose_device
from semidual.core.solver.training import train
from semidual.core.spec.experiment import Datasets, Spec, check_rows
from semidual.core.spec.solver import Solver
from semidual.core.studies.fitting import Split, fit_map
from semidual.core.tables import formats, frames
from semidual.core.tables.features import Features, align, extract
from semidual.core.tables.media import Format
from semidual.core.tables.table import Options


def fit(
    source: Any,
    target: Any,
    *,
    columns: list[str] | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    drop_bad_rows: bool = False,
    cost: Cost = "euclidean",
    keep_shares: bool = False,
    preset: Preset = "default",
    seed: int = 0,
    device: str = "auto",
    **solver: Any,
) -> Map:
    """Learn the optimal map between two arrays, data frames or files, as the service would.

    `solver` overrides the preset's settings, as in an experiment's spec.
    """
    problem = Datasets(source="", target="")
    recipe = Spec(
        problem=problem, cost=cost, seed=seed, solver=Solver(preset=preset, **solver)
    ).solver.recipe()
    options = Options(columns, header, sheet, drop_bad_rows)
    x, y = (_features(data, options) for data in (source, target))
    check_rows(len(x.points), len(y.points))
    order = align(x.names, y.names, (len(x.columns), len(y.columns)))
    clouds = np.array(x.points, order="C"), np.ascontiguousarray(y.points[:, order])
    split = Split.of_tables(*clouds, x.names or y.names, cost, seed)
    if keep_shares:
        split = split.with_source_shares()
    return fit_map(split, partial(train, recipe=recipe, seed=seed, device=choose_device(device)))[0]


def load(path: str | os.PathLike[str]) -> Map:
    """Open a map that was saved or exported."""
    return Map.from_bytes(Path(path).read_bytes())


def _features(data: Any, options: Options) -> Features:
    if isinstance(data, str | os.PathLike):
        content = Path(data).read_bytes()
        format_ = formats.recognise(content, Format.of_file(os.fspath(data)))
        table = formats.read(content, format_, options, Limits())
    else:
        table = frames.as_table(data)
    return extract(table, options.columns, options.drop_bad_rows)
