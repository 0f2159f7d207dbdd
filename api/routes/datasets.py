"""Uploading and managing samples."""

from collections.abc import Iterable
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict

from semidual.api import uploads
from semidual.api.pages import Page
from semidual.api.service import Limit, Offset, Service, Serviced
from semidual.api.uploads import TABLE_BODY, TableOptions, Upload
from semidual.core.errors import InvalidInput
from semidual.core.measure.copies import count_copies
from semidual.core.spec.selection import Roles, rows_with, select, settled
from semidual.core.store import datasets
from semidual.core.tables.groups import groups
from semidual.core.tables.table import Options, Table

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
    labels: str | None
    copies: int


def _column(description: str) -> Any:
    return Query(max_length=200, pattern=r"^[^\x00]+$", description=description)


Weights = Annotated[str | None, _column("The column of row weights.")]
Labels = Annotated[str | None, _column("A column that serves only to score a correction.")]


@router.post("/datasets", status_code=201, openapi_extra=TABLE_BODY)
async def upload_dataset(
    request: Request,
    response: Response,
    service: Serviced,
    options: TableOptions,
    name: Annotated[str | None, Query(max_length=200, pattern=r"^[^\x00]*$")] = None,
    weights: Weights = None,
    labels: Labels = None,
    by: Annotated[str | None, _column("With `value`: the column that picks the rows.")] = None,
    value: Annotated[str | None, _column("Only the rows that have it in column `by`.")] = None,
) -> Dataset:
    """Store a table's numeric columns. Ids and text are left out, and listed."""
    if (by is None) != (value is None):
        raise InvalidInput("`by` and `value` go together. For every value, use /datasets/split.")

    def store(upload: Upload) -> list[Dataset]:
        table = upload.table if by is None else rows_with(upload.table, by, value)
        named = name or value or upload.name
        return _store(service, [(named, table)], options, Roles(weights, labels, by))

    [dataset] = await uploads.handle(request, service, options, store)
    response.headers["Location"] = f"/datasets/{dataset.id}"
    return dataset


@router.post("/datasets/split", status_code=201, openapi_extra=TABLE_BODY)
async def split_into_datasets(
    request: Request,
    service: Serviced,
    options: TableOptions,
    by: Annotated[str, _column("The column that names each row's batch.")],
    weights: Weights = None,
    labels: Labels = None,
) -> Page[Dataset]:
    """Store one dataset for each value of a column, and name it for that value."""

    def store(upload: Upload) -> list[Dataset]:
        table, rows = settled(upload.table), groups(upload.table, by)
        service.settings.check("max_runs", len(rows) - 1, f"Batches in {by!r}")
        parts = ((value, table.take(members)) for value, members in rows.items())
        return _store(service, parts, options, Roles(weights, labels, by))

    items = await uploads.handle(request, service, options, store)
    return Page(items=items, total=len(items))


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


def _store(
    service: Service, tables: Iterable[tuple[str | None, Table]], options: Options, roles: Roles
) -> list[Dataset]:
    """All of them, or none."""
    ready = []
    for name, table in tables:
        features, labels = select(table, options, roles)
        service.settings.check("max_dim", len(features.columns), "Feature columns")
        name = name and name.replace("\0", "")[:200]
        ready.append((name, features, count_copies(features.points), roles.weights, labels))
    with service.database.write() as session:
        stored = [Dataset.model_validate(datasets.add(session, *each)) for each in ready]
    service.database.tidy()
    return stored
