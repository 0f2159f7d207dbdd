"""What a table holds, for forms that must know before anything is stored."""

import contextlib
import io
from typing import Annotated

from fastapi import APIRouter, Body, Query, Request
from pydantic import BaseModel, Field

from semidual.api import uploads
from semidual.api.service import Serviced
from semidual.api.uploads import TABLE_BODY, TableOptions, Upload
from semidual.core.errors import InvalidInput
from semidual.core.reports import Report
from semidual.core.tables.features import match
from semidual.core.tables.groups import groups
from semidual.core.tables.media import Format
from semidual.core.tables.roles import left_out
from semidual.core.tables.table import Table

router = APIRouter(tags=["Datasets"])

Names = Annotated[list[Annotated[str, Field(max_length=200)]], Body(max_length=300)]


class Columns(Report):
    rows: int
    columns: list[str]
    named: bool
    """Without a header, the columns are numbered from 1."""
    features: list[str]
    ignored_reasons: dict[str, str]
    sheets: list[str]
    """Of a workbook: the one that was read, and then the others."""
    matrices: list[str]
    """Of an h5ad file."""
    groups: list[tuple[str, int]] | None
    """Each value of the column `by`, with its number of rows."""


class Matches(BaseModel):
    matches: dict[str, str]


@router.post("/datasets/columns", openapi_extra=TABLE_BODY)
async def inspect_columns(
    request: Request,
    service: Serviced,
    options: TableOptions,
    by: Annotated[str | None, Query(description="A column whose values to count.")] = None,
) -> Columns:
    """A table's columns, and those that would be features. Nothing is stored."""

    def inspect(upload: Upload) -> Columns:
        table = upload.table
        labels, reasons = table.labels, left_out(table)
        found = groups(table, by) if by else {}
        service.settings.check("max_runs", len(found) - 1, f"Batches in {by!r}")
        return Columns(
            rows=len(table.cells),
            columns=labels,
            named=table.names is not None,
            features=[label for j, label in enumerate(labels) if j not in reasons],
            ignored_reasons={labels[j]: reason for j, reason in reasons.items()},
            sheets=list(table.sheets),
            matrices=_matrices(table),
            groups=[(value, len(rows)) for value, rows in found.items()] if by else None,
        )

    return await uploads.handle(request, service, options, inspect)


@router.post("/columns/match")
def match_columns(wanted: Names, among: Names) -> Matches:
    """Which name stands for each wanted one, if any does. Channels go by marker or detector."""
    matches = {}
    for name in wanted:
        with contextlib.suppress(InvalidInput):
            matches[name] = among[match(among, [name], "The table")[0]]
    return Matches(matches=matches)


def _matrices(table: Table) -> list[str]:
    if not table.origin or table.origin.format != Format.H5AD:
        return []
    import h5py

    with h5py.File(io.BytesIO(table.origin.data)) as file:
        paths = [f"{part}/{name}" for part in ("layers", "obsm") for name in file.get(part, ())]
        return ["X", *paths] if "X" in file else paths
