"""Using a learned map."""

from typing import Annotated, Any, Literal

import numpy as np
from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response

from semidual.api import turns, uploads
from semidual.api.routes import answers
from semidual.api.service import Serviced
from semidual.api.uploads import TABLE_BODY, TableOptions, Upload
from semidual.core.choices import Direction
from semidual.core.errors import Conflict
from semidual.core.evaluation.preview import POINTS, Preview, preview
from semidual.core.measure.measure import Measure
from semidual.core.reports import Diagnostics, MapInfo
from semidual.core.store import datasets, experiments, maps
from semidual.core.studies.benchmarks import load_pair

router = APIRouter(tags=["Maps"])


class MapDetails(MapInfo):
    id: str
    experiment_id: str
    run_id: str
    problem: dict[str, Any]
    """In a correction, this map's own batch is the `source`, and the reference the `target`."""
    seed: int


@router.get("/maps/{id}")
def get_map(service: Serviced, id: str) -> MapDetails:
    """Where the map came from, and how good it is."""
    with service.database.read() as session:
        stored = maps.get(session, id)
        run = maps.run_of(session, stored)
        problem = experiments.get(session, run.experiment_id).spec["problem"]
        if run.batch:
            problem = {"source": run.batch, "target": problem["reference"]}
        origin: dict[str, Any] = {
            "experiment_id": run.experiment_id,
            "run_id": run.id,
            "seed": run.seed,
        }
        return MapDetails(id=id, problem=problem, **origin, **stored.info)


@router.post("/maps/{id}/transport", openapi_extra=TABLE_BODY, response_class=Response)
async def transport_points(
    request: Request,
    service: Serviced,
    id: str,
    options: TableOptions,
    direction: Direction = "forward",
    t: Annotated[float, Query(ge=0, le=1, description="Gives (1 − t)x + tT(x).")] = 1,
    accept: answers.Accept = "",
) -> Response:
    """Move points. The answer has the request's format, unless `Accept` names another.

    `X-Points-Outside` counts the points that lie far outside the training data, and
    `X-Columns-Outside` names the first columns in which they do, percent-encoded.
    `X-Sheets-Left-Out` names a workbook's other sheets, which the answer does not have.
    """

    def transport(upload: Upload) -> Response:
        map_, format_ = service.maps.get(id), answers.negotiate(accept, upload)
        features = map_.select(upload.table, options)
        moved = map_.move(features.points, direction, t)
        outside = map_.outside(features.points, direction)
        return answers.moved_table(upload.table, features, moved, format_, outside)

    return await uploads.handle(request, service, options, transport)


@router.get("/maps/{id}/diagnostics")
def get_diagnostics(service: Serviced, id: str) -> Diagnostics:
    """The duality gaps and the bound of Theorem A.2. Null where ground truth would be needed."""
    details = get_map(service, id)
    if details.diagnostics is None:
        raise Conflict("This map has no duality gaps, as the game's networks are no part of it.")
    return details.diagnostics


@router.get("/maps/{id}/curve")
def get_training_curve(service: Serviced, id: str) -> dict[str, list[dict[str, Any]]]:
    """The game's objective during training, on single batches, in the networks' coordinates."""
    with service.database.read() as session:
        return {"points": maps.get(session, id).curve}


@router.get("/maps/{id}/preview")
def get_preview(service: Serviced, id: str) -> Preview:
    """Some source, target and transported points, to plot."""
    problem = get_map(service, id).problem
    if "benchmark" in problem:
        pair = load_pair(problem["benchmark"], problem["dim"], service.settings.benchmark_dir)
        source, target = map(Measure.of, pair.sample(POINTS, POINTS, np.random.default_rng(0)))
    else:
        source, target, _ = datasets.load_pair(
            service.database, problem["source"], problem["target"], sample=True
        )
    return preview(service.maps.get(id), source, target)


@router.get("/maps/{id}/export", response_class=Response)
async def export_map(
    service: Serviced,
    id: str,
    format: Literal["safetensors", "onnx"] = "safetensors",
    direction: Annotated[Direction, Query(description="Which way an ONNX file moves.")] = "forward",
) -> Response:
    """A file that works with no service.

    `semidual.load` opens the safetensors file, which has both directions. The ONNX file has one,
    from any number of `points` to the `moved` ones, and its metadata names the `columns`.
    """

    def as_stored() -> Response:
        with service.database.read() as session:
            return _download(maps.file(session, maps.get(session, id)), f"{id}.safetensors")

    def as_onnx() -> Response:
        return _download(service.maps.get(id).to_onnx(direction), f"{id}-{direction}.onnx")

    if format == "onnx":
        return await to_thread.run_sync(as_onnx, limiter=service.large_requests)
    return await to_thread.run_sync(as_stored)


def _download(content: bytes, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return turns.respond([content], "application/octet-stream", headers)
