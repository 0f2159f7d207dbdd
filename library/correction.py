"""Batch correction with no service: `semidual.correct`, and the command of that name."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any, Literal

from threadpoolctl import threadpool_limits

from semidual.core.choices import Cost, Transform
from semidual.core.devices import usable_cores
from semidual.core.errors import InvalidInput, SemidualError, warn_failed, warn_left_out
from semidual.core.evaluation.labels import LabelScores
from semidual.core.limits import Limits
from semidual.core.maps.map import Map
from semidual.core.reports import Correction
from semidual.core.spec.experiment import COFACTOR, Spec
from semidual.core.spec.selection import Roles
from semidual.core.tables.table import Options
from semidual.library.apart import call_apart
from semidual.library.batches import Batches, OneTable, SeveralTables
from semidual.library.corrector import Corrector, Outcome, Reference
from semidual.library.inputs import FilePath
from semidual.library.tables import Loaded

MOST_WORKERS = 8
MEMORY_BYTES = 2**32  # For the batches that are worked on together.
COPIES = 16  # Of a batch's numbers, while it is read, learned from, moved and written.
LARGE_BYTES = 2**23  # Files with more bytes of numbers are worth the start of a process each.

Progress = Callable[[int, int], None]


class ByBatch[Value](dict[str, Value]):
    """Names are text, but batch 2 may be looked up as 2."""

    def __missing__(self, name: object) -> Value:
        if isinstance(name, str):
            raise KeyError(name)
        return self[str(name)]

    def __contains__(self, name: object) -> bool:
        return super().__contains__(str(name))


@dataclass(repr=False)
class Corrected:
    """What `correct` gives. Each batch but the reference is in `maps`, or else in `failures`."""

    reference: str
    data: Any = None
    """Like the input, with the same rows in the same order. With `output`, the written paths.
    A batch that failed is None among several tables, and NaN within one."""
    maps: ByBatch[Map] = field(default_factory=ByBatch)
    scores: ByBatch[LabelScores] = field(default_factory=ByBatch)
    """Against the `labels`."""
    failures: ByBatch[str] = field(default_factory=ByBatch)
    map_files: ByBatch[Path] = field(default_factory=ByBatch)
    """Where the maps were saved, if there is an `output`."""
    dropped_rows: ByBatch[int] = field(default_factory=ByBatch)
    """Of the batches in which `drop_bad_rows` skipped some."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The reference's columns that are no features, each with the reason."""

    @property
    def reports(self) -> ByBatch[Correction]:
        found = {name: map_.info.correction for name, map_ in self.maps.items()}
        return ByBatch({name: report for name, report in found.items() if report})

    def __repr__(self) -> str:
        lines = [f"{name}: {report.summary}" for name, report in self.reports.items()]
        lines += [f"{name} failed: {reason}" for name, reason in self.failures.items()]
        return "\n  ".join([f"<Corrected onto {self.reference}", *lines]) + ">"


def correct(
    data: Any,
    *,
    batch: str | None = None,
    reference: Any = None,
    labels: str | None = None,
    weights: str | None = None,
    matrix: str | None = None,
    columns: Sequence[str] | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    drop_bad_rows: bool = False,
    cost: Cost = "euclidean",
    transform: Literal[Transform, "auto"] = "auto",
    cofactor: float = COFACTOR,
    seed: int = 0,
    output: FilePath | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Corrected:
    """Move each batch onto a reference, as the service would.

    `data` is one table whose column `batch` names the batches, or a list or dict of tables. A table
    is a frame, an array, an AnnData or a file. `reference` is a batch's name or a table, and is
    picked if left out. The column `labels` serves only to score the result. Files are written to
    `output`: a folder, or a file if one is moved. `progress` hears how many of how many
    batches are done.
    """
    spec = Spec.of_correction(cost=cost, transform=transform, cofactor=cofactor, seed=seed)
    if workers is not None and workers < 1:
        raise InvalidInput("workers must be at least 1.")
    options, limits = Options(columns, header, sheet, drop_bad_rows, matrix), Limits()
    layout = SeveralTables if batch is None else OneTable
    batches = layout(
        data,
        reference,
        Roles(weights, labels, batch),
        partial(Loaded.of, options=options, limits=limits),
        None if output is None else Path(output),
    )
    limits.check("max_runs", len(batches.names) - 1, "Batches")
    with threadpool_limits(1, "blas"):  # Batches run side by side instead.
        corrector = Corrector(batches, spec, options, limits)
        onto, unmoved = corrector.reference()
        outcomes = _side_by_side(corrector, onto, workers, progress)
    result = _gathered(batches, onto, {onto.name: unmoved} | outcomes)
    if columns is None:
        warn_left_out(result.left_out)
    warn_failed(result.failures)
    return result


def _side_by_side(
    corrector: Corrector, reference: Reference, workers: int | None, progress: Progress | None
) -> dict[str, Outcome]:
    batches, abandoned = corrector.batches, Event()
    names = [name for name in batches.names if name != reference.name]
    size = reference.features.points.nbytes  # The others are taken to be about as large.
    room = max(MEMORY_BYTES // (COPIES * size), 1)
    apart = len(names) > 1 and bool(batches.files) and size > LARGE_BYTES

    def check(*_: object) -> None:
        if abandoned.is_set():  # As after Ctrl-C.
            raise SemidualError("It was stopped.")

    def attempt(name: str) -> Outcome:
        files = (batches.files.get(name), batches.map_files.get(name))
        stale = ", ".join(str(path) for path in files if path and os.path.isfile(path))
        work = partial(corrector.attempt, name, reference)
        try:
            outcome = call_apart(work, check) if apart else work(check)
        except (SemidualError, OSError) as error:
            outcome = Outcome(failure=str(error))
        if outcome.failure and stale:
            return replace(outcome, failure=f"{outcome.failure} Left from an earlier run: {stale}.")
        return outcome

    pool = ThreadPoolExecutor(workers or min(usable_cores(), MOST_WORKERS, room))
    try:
        futures = {name: pool.submit(attempt, name) for name in names}
        pending = set(futures.values())
        while pending:  # Under polars' signal handler, Ctrl-C cannot end a wait with no timeout.
            done, pending = wait(pending, 0.2, FIRST_COMPLETED)
            if done and progress:
                progress(len(names) - len(pending), len(names))
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)
    return {name: future.result() for name, future in futures.items()}


def _gathered(batches: Batches, reference: Reference, outcomes: dict[str, Outcome]) -> Corrected:
    data = batches.finish({name: outcome.kept for name, outcome in outcomes.items()})
    result = Corrected(reference.name, data, left_out=reference.features.ignored)
    for name, outcome in outcomes.items():
        if outcome.failure is not None:
            result.failures[name] = outcome.failure
        if outcome.map_bytes:
            result.maps[name] = Map.from_bytes(outcome.map_bytes)
            if name in batches.map_files:
                result.map_files[name] = batches.map_files[name]
        if outcome.scores:
            result.scores[name] = outcome.scores
        if outcome.dropped_rows:
            result.dropped_rows[name] = outcome.dropped_rows
    return result
