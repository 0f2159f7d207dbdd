"""What an experiment measured: its runs, its rates, its grid of widths, or its batches' reports."""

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
from semidual.core.spec.experiment import Kind, RunPlan, Spec
from semidual.core.store import datasets, experiments, maps, summaries
from semidual.core.store.models import Experiment, Status
from semidual.core.studies.approximation import Cell, cells
from semidual.core.studies.comparison import Comparison
from semidual.core.studies.rate_report import Rate
from semidual.core.studies.results import Record, Results

router = APIRouter(tags=["Results"])

SolverName = Annotated[str | None, Query(description="One of `solvers`. By default the first.")]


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
    solver: str | None
    progress: float
    seconds: float
    failure: str | None
    estimator: EstimatorName | None
    map_id: str | None
    error: float | None = None
    """With no ground truth, this is the bare distance to the reference map."""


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
    solver: SolverName = None,
) -> Rate:
    """The error against the sample size, from the runs that have finished so far."""
    return _results(service, id, "rate").rate(solver, target_error)


@router.get("/experiments/{id}/comparison")
def get_comparison(service: Serviced, id: str, against: SolverName = None) -> Comparison:
    """Each solver's error and seconds at each size, and its paired error ratio to one of them."""
    return _results(service, id, "comparison").comparison(against)


@router.get("/experiments/{id}/approximation")
def get_approximation(service: Serviced, id: str) -> Grid:
    """The error for each pair of widths, from the runs that have finished so far."""
    with service.database.read() as session:
        rows = summaries.runs(session, _of_kind(session, id, "approximation", "grid of widths").id)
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


def _results(service: Service, id_: str, result: str) -> Results:
    with service.database.read() as session:
        spec = Spec.model_validate(_of_kind(session, id_, "estimation", result).spec)
        records = [_record(row) for row in summaries.runs(session, id_)]
        reference = maps.reference(session, id_)
        return Results(spec, records, MapInfo.model_validate(reference.info) if reference else None)


def _record(row: Any) -> Record:
    # Runs of earlier releases did not time their solver apart.
    measurements = row.measurements and {"seconds": row.seconds} | row.measurements
    return Record(RunPlan.of(row), row.status, row.failure, row.map_id, measurements)


def _of_kind(session: Session, id_: str, kind: Kind, result: str) -> Experiment:
    experiment = experiments.get(session, id_)
    if (actual := experiment.spec["kind"]) != kind:
        raise Conflict(f"This experiment's kind is '{actual}'. Only '{kind}' has a {result}.")
    return experiment
