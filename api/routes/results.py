"""What an experiment measured: its runs, its rate, its grid of widths, or its batches' reports."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel
from sqlalchemy.orm import Session

from semidual.api.pages import Page
from semidual.api.service import Service, Serviced
from semidual.core.choices import EstimatorName
from semidual.core.errors import Conflict
from semidual.core.evaluation.labels import LabelScores
from semidual.core.reports import Correction, MapInfo
from semidual.core.spec.experiment import Kind
from semidual.core.store import datasets, experiments, maps, summaries
from semidual.core.store.models import Experiment, Status
from semidual.core.studies.approximation import Cell, cells
from semidual.core.studies.rate import Measured, rate
from semidual.core.studies.rate_report import Rate, Reference

router = APIRouter(tags=["Results"])


class Run(BaseModel):
    id: str
    status: Status
    attempts: int
    n: int | None
    m: int | None
    seed: int
    potential_width: int | None
    map_width: int | None
    reference: bool
    batch: str | None
    progress: float
    seconds: float
    failure: str | None
    estimator: EstimatorName | None
    map_id: str | None
    error: float | None = None
    """On datasets, this is the bare distance to the reference map."""


class Grid(BaseModel):
    complete: bool
    cells: list[Cell]


class Named(BaseModel):
    dataset: str
    name: str | None


class Batch(Named):
    status: Status
    error: str | None
    map_id: str | None
    correction: Correction | None
    labels: LabelScores | None


class Corrected(BaseModel):
    experiment_id: str
    complete: bool
    reference: Named
    batches: list[Batch]


@router.get("/experiments/{id}/runs")
def list_runs(service: Serviced, id: str) -> Page[Run]:
    with service.database.read() as session:
        rows = summaries.runs(session, experiments.get(session, id).id)
    items = [Run(**row._mapping, error=(row.measurements or {}).get("error")) for row in rows]
    return Page(items=items, total=len(items))


@router.get("/experiments/{id}/rate")
def get_rate(
    service: Serviced,
    id: str,
    target_error: Annotated[float | None, Query(gt=0, allow_inf_nan=False)] = None,
) -> Rate:
    """The error against the sample size, from the runs that have finished so far."""
    rows = _rows(service, id, "estimation", "rate")
    reference, estimated = None, rows[0].reference
    if estimated and rows[0].map_id:
        with service.database.read() as session:
            info = maps.get(session, rows[0].map_id).info
        reference = Reference.of(rows[0].map_id, MapInfo.model_validate(info))
    return rate(
        [
            Measured(row.n, row.m, row.map_id, **row.measurements)
            for row in rows
            if row.measurements
        ],
        reference,
        target_error,
        complete=all(row.map_id for row in rows),
        error_source="estimated" if estimated else "ground_truth",
        missing=[
            {key: getattr(row, key) for key in ("n", "m", "seed", "status", "failure")}
            for row in rows
            if row.status in ("failed", "cancelled")
        ],
    )


@router.get("/experiments/{id}/approximation")
def get_approximation(service: Serviced, id: str) -> Grid:
    """The error for each pair of widths, from the runs that have finished so far."""
    rows = _rows(service, id, "approximation", "grid of widths")
    finished = [
        (r.potential_width, r.map_width, r.map_id, r.measurements) for r in rows if r.map_id
    ]
    return Grid(complete=len(finished) == len(rows), cells=cells(finished))


@router.get("/experiments/{id}/correction")
def get_correction(service: Serviced, id: str) -> Corrected:
    """The reference, and each other batch with its map and its report, or with why it failed."""
    with service.database.read() as session:
        problem = _of_kind(session, id, "correction", "report on batches").spec["problem"]
        reference = datasets.get(session, problem["reference"])
        batches = [_batch(row) for row in summaries.batches(session, id)]
        return Corrected(
            experiment_id=id,
            complete=all(batch.map_id for batch in batches),
            reference=Named(dataset=reference.id, name=reference.name),
            batches=batches,
        )


def _batch(row: Any) -> Batch:
    labels = (row.measurements or {}).get("labels")
    return Batch(**row._mapping, dataset=row.batch, error=row.failure, labels=labels)


def _rows(service: Service, id_: str, kind: Kind, result: str) -> list[Any]:
    with service.database.read() as session:
        return list(summaries.runs(session, _of_kind(session, id_, kind, result).id))


def _of_kind(session: Session, id_: str, kind: Kind, result: str) -> Experiment:
    experiment = experiments.get(session, id_)
    if (actual := experiment.spec["kind"]) != kind:
        raise Conflict(f"This experiment's kind is '{actual}'. Only '{kind}' has a {result}.")
    return experiment
