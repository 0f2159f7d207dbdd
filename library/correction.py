"""Batch correction with no service: `semidual.correct`, and the command of that name."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any, Literal, TypeVar

from threadpoolctl import threadpool_limits

from semidual.core.arrays import Array
from semidual.core.choices import Cost, Transform
from semidual.core.devices import one_thread, usable_cores
from semidual.core.errors import InvalidInput, SemidualError, warn_failed, warn_left_out
from semidual.core.evaluation.labels import LabelScores
from semidual.core.limits import Limits
from semidual.core.maps.map import Map
from semidual.core.measure.measure import Measure
from semidual.core.reports import Correction
from semidual.core.solver.trainer import Job
from semidual.core.spec.batches import (
    Candidate,
    candidate_rows,
    check_rows,
    line_up,
    pick_reference,
)
from semidual.core.spec.experiment import COFACTOR, Spec
from semidual.core.spec.selection import Labels, Roles, all_rows, select
from semidual.core.studies.correction import run_on_batch
from semidual.core.tables.features import Features
from semidual.core.tables.table import Options
from semidual.library import outputs
from semidual.library.batches import Batches, OneTable, Opened, SeveralTables
from semidual.library.inputs import FilePath
from semidual.library.tables import Loaded

MOST_THREADS = 8
MEMORY_BYTES = 2**30  # For the batches that are worked on together.
COPIES = 8  # Of a batch's numbers, while it is read, learned from, moved and written.

Value = TypeVar("Value")


class ByBatch(dict[str, Value]):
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
    progress: Callable[[int, int], None] | None = None,
) -> Corrected:
    """Move each batch onto a reference, as the service would.

    `data` is one table whose column `batch` names the batches, or a list or dict of tables. A table
    is a frame, an array, an AnnData or a file. `reference` is a batch's name or a table, and is
    picked if left out. The column `labels` serves only to score the result. Files are written to
    `output`: a folder for several, and a file for one. `progress` hears how many of how many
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
        result = _Run(batches, spec, options, limits).all(workers, progress)
    if columns is None:
        warn_left_out(result.left_out)
    warn_failed(result.failures)
    return result


class _Abandoned(Exception):
    """The caller has gone, as after Ctrl-C."""


class _Run:
    """Holds the reference, which all batches share."""

    def __init__(self, batches: Batches, spec: Spec, options: Options, limits: Limits) -> None:
        self.batches, self.spec, self.options, self.limits = batches, spec, options, limits
        self.abandoned, self.dropped_rows = Event(), ByBatch[int]()
        self.name = self._pick() if batches.reference is None else batches.reference
        with _naming(self.name):
            opened = batches.open(self.name)
            self.reference, self.labels = self._select(opened, opened.roles)
            check_rows(len(self.reference.points), "The reference")
            whole = self._to_move(opened, self.reference)
            self._keep(self.name, opened, whole, whole.points)

    def all(self, workers: int | None, progress: Callable[[int, int], None] | None) -> Corrected:
        names = [name for name in self.batches.names if name != self.name]
        # The other batches are taken to be about as large as the reference.
        room = max(MEMORY_BYTES // (COPIES * self.reference.points.nbytes), 1)
        pool = ThreadPoolExecutor(workers or min(usable_cores(), MOST_THREADS, room))
        try:
            futures = {name: pool.submit(self._attempt, name) for name in names}
            for done, _ in enumerate(as_completed(futures.values()), 1):
                if progress:
                    progress(done, len(names))
        finally:
            self.abandoned.set()
            pool.shutdown(cancel_futures=True)

        result = Corrected(self.name, self.batches.finish(), left_out=self.reference.ignored)
        result.dropped_rows = self.dropped_rows
        for name, future in futures.items():
            if isinstance(outcome := future.result(), str):
                result.failures[name] = outcome
                continue
            result.maps[name], scores = outcome
            if scores:
                result.scores[name] = scores
            if path := self.batches.map_files.get(name):
                result.map_files[name] = path
        return result

    def _pick(self) -> str:
        names, candidates, trouble = self.batches.names, {}, None
        for name in names:
            try:
                with _naming(name):
                    features, _ = self._select(self.batches.open(name))
            except (SemidualError, OSError) as error:  # It is reported when its turn comes.
                trouble = trouble or error
                continue
            rows = candidate_rows(len(features.points), len(features.columns), len(names))
            sample = Measure.of(features.points, features.weights)[rows]
            candidates[name] = Candidate(sample, features.names)
        if trouble and not candidates:
            raise trouble
        return list(candidates)[pick_reference(list(candidates.values()))]

    def _attempt(self, name: str) -> tuple[Map, LabelScores | None] | str:
        """The batch's result, or why there is none. No error holds on to its rows that way."""
        files = (self.batches.files.get(name), self.batches.map_files.get(name))
        stale = [str(path) for path in files if path and os.path.isfile(path)]
        try:
            return self._correct(name)
        except (SemidualError, OSError) as error:
            reason = str(error)
        except Exception as error:
            reason = f"It crashed with {type(error).__name__}: {str(error)[:500]}"
        return f"{reason} Left from an earlier run: {', '.join(stale)}." if stale else reason

    @one_thread
    def _correct(self, name: str) -> tuple[Map, LabelScores | None]:
        opened, theirs = self.batches.open(name), self.reference
        own, labels = self._select(opened)
        order = line_up(own.names, theirs.names, (len(own.columns), len(theirs.columns)))
        fitted, scores = run_on_batch(
            self.spec,
            Measure.of(own.points, own.weights),
            Measure.of(theirs.points[:, order], theirs.weights),
            own.names or theirs.names,
            (labels, self.labels),
            Job(monitor=self._monitor),
        )
        whole = self._to_move(opened, own)
        moved = fitted.map.move(whole.points)
        if path := self.batches.map_files.get(name):
            outputs.write(path, [fitted.map.to_bytes()])
        self._keep(name, opened, whole, moved)
        return fitted.map, scores

    def _keep(self, name: str, opened: Opened, features: Features, points: Array) -> None:
        opened.keep(features, points)
        if features.dropped_rows:
            self.dropped_rows[name] = features.dropped_rows

    def _select(self, opened: Opened, roles: Roles | None = None) -> tuple[Features, Labels | None]:
        """Labels serve only to score, so by default a batch may lack their column."""
        roles = roles or opened.roles.within(opened.table, "labels")
        features, labels = select(opened.table, self.options, roles)
        self.limits.check("max_dim", len(features.columns), "Feature columns")
        return features, labels

    def _to_move(self, opened: Opened, learned_from: Features) -> Features:
        """Rows that weigh nothing are moved too."""
        if learned_from.weights is None or learned_from.kept is None:
            return learned_from
        return all_rows(opened.table, self.options, opened.roles.within(opened.table, "labels"))

    def _monitor(self, *_: object) -> None:
        if self.abandoned.is_set():
            raise _Abandoned


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise type(error)(f"{name}: {error}") from error
