"""Uploading and managing samples."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict

from semidual.api import uploads
from semidual.api.pages import Page
from semidual.api.service import Limit, Offset, Serviced
from semidual.api.uploads import TABLE_BODY, TableOptions, Upload
from semidual.core.measure.copies import count_copies
from semidual.core.store import datasets
from semidual.core.tables.features import extract
from semidual.core.tables.roles import left_out

router = APIRouter(tags=["Datasets"])


class Dataset(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str | None
    created_at: float
    rows: int
    dim: int
    columns: list[str] | None
    ignored_columns: list[str]
    ignored_reasons: dict[str, str] | None
    dropped_rows: int
    weights: str | None
    copies: int


class Columns(BaseModel):
    rows: int
    columns: list[str]
    features: list[str]
    ignored_reasons: dict[str, str]


@router.post("/datasets", status_code=201, openapi_extra=TABLE_BODY)
async def upload_dataset(
    request: Request,
    response: Response,
    service: Serviced,
    options: TableOptions,
    name: Annotated[str | None, Query(max_length=200, pattern=r"^[^\x00]*$")] = None,
    weights: Annotated[
        str | None,
        Query(max_length=200, pattern=r"^[^\x00]+$", description="The column of row weights."),
    ] = None,
) -> Dataset:
    """Store a table's numeric columns. Ids and text are left out, and listed."""

    def store(upload: Upload) -> Dataset:
        features = extract(upload.table, options.columns, options.drop_bad_rows, weights)
        service.settings.check("max_dim", len(features.columns), "Feature columns")
        copies = count_copies(features.points)
        with service.database.write() as session:
            stored = datasets.add(session, name or upload.name, features, copies, weights)
            dataset = Dataset.model_validate(stored)
        service.database.tidy()
        return dataset

    dataset = await uploads.handle(request, service, options, store)
    response.headers["Location"] = f"/datasets/{dataset.id}"
    return dataset


@router.post("/datasets/columns", openapi_extra=TABLE_BODY)
async def inspect_columns(request: Request, service: Serviced, options: TableOptions) -> Columns:
    """A table's columns, and those that would be features. Nothing is stored."""

    def inspect(upload: Upload) -> Columns:
        labels, reasons = upload.table.labels, left_out(upload.table)
        return Columns(
            rows=len(upload.table.cells),
            columns=labels,
            features=[label for j, label in enumerate(labels) if j not in reasons],
            ignored_reasons={labels[j]: reason for j, reason in reasons.items()},
        )

    return await uploads.handle(request, service, options, inspect)


@router.get("/datasets")
def list_datasets(service: Serviced, limit: Limit = 50, offset: Offset = 0) -> Page[Dataset]:
    with service.database.read() as session:
        items, total = datasets.page(session, limit, offset)
        return Page(items=[Dataset.model_validate(item) for item in items], total=total)


@router.get("/datasets/{id}")
def get_dataset(service: Serviced, id: str) -> Dataset:
    with service.database.read() as session:
        return Dataset.model_validate(datasets.get(session, id))


@router.delete("/datasets/{id}", status_code=204)
def delete_dataset(service: Serviced, id: str) -> None:
    """Refused while an experiment uses it."""
    with service.database.write() as session:
        datasets.delete(session, id)
    service.database.tidy()
