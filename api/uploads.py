"""Tables that arrive as a raw body or as a multipart `file`."""

import csv
import io
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import Annotated, Any, BinaryIO, cast

from fastapi import Depends, Query, Request
from starlette.datastructures import UploadFile

from semidual.api import turns
from semidual.api.service import Service
from semidual.core.errors import InvalidInput, UnsupportedFormat
from semidual.core.limits import Limits
from semidual.core.tables import formats
from semidual.core.tables.media import Format
from semidual.core.tables.table import Options, Table

# What clients send when they were not told the type. Windows calls a CSV file an Excel file.
VAGUE_TYPES = (
    "",
    "application/octet-stream",
    "application/x-www-form-urlencoded",
    "application/gzip",
    "application/x-gzip",
    "text/plain",
    "application/vnd.ms-excel",
)


@dataclass(frozen=True)
class Upload:
    """`limits` are those that further work on it must keep to."""

    table: Table
    format: Format
    name: str | None
    limits: Limits


async def handle[Result](
    request: Request, service: Service, options: Options, work: Callable[[Upload], Result]
) -> Result:
    """Receive a table, then read it and `work` on it in its turn."""
    async with _received(request) as (file, declared):

        def read_and_work(limits: Limits) -> Result:
            file.file.seek(0)
            table, format_ = formats.load(file.file.read(), declared, options, limits)
            name = (file.filename or "").replace("\0", "")[:200]
            return work(Upload(table, format_, name or None, limits))

        return await turns.run(service, read_and_work, file.size or 0)


@asynccontextmanager
async def _received(request: Request) -> AsyncIterator[tuple[UploadFile, Format | None]]:
    """The body, in a temporary file if it is large, and the format that it claims to have."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type == "multipart/form-data":
        async with request.form(max_files=2, max_fields=10) as form:
            if not isinstance(file := form.get("file"), UploadFile):
                raise InvalidInput(
                    "The form has no `file`. Send the table in a field of that name."
                )
            if len(form.multi_items()) > 1:
                raise InvalidInput(
                    "The form takes one `file` and no more. Put options in the query."
                )
            yield file, Format.of_file(file.filename or "")
        return

    if (declared := Format.named(media_type)) is None and media_type not in VAGUE_TYPES:
        raise UnsupportedFormat(f"Content-Type must be one of {', '.join(Format)}, or multipart.")
    with SpooledTemporaryFile(turns.LARGE_BYTES) as spool:
        body = UploadFile(cast(BinaryIO, spool), size=0)
        async for chunk in request.stream():
            await body.write(chunk)
        yield body, declared


async def _options(
    columns: Annotated[
        str | None,
        Query(description="The features, comma-separated: names, or else numbers from 1."),
    ] = None,
    header: Annotated[bool | None, Query(description="Whether the first row has names.")] = None,
    sheet: Annotated[str | None, Query(description="Which sheet of a workbook.")] = None,
    drop_bad_rows: Annotated[bool, Query(description="Skip rows with an unreadable cell.")] = False,
    matrix: Annotated[
        str | None, Query(description="What to take of an h5ad file: X, a layer or an obsm key.")
    ] = None,
) -> Options:
    names = next(csv.reader(io.StringIO(columns, newline=""))) if columns else None
    return Options(names or None, header, sheet, drop_bad_rows, matrix or None)


TableOptions = Annotated[Options, Depends(_options)]

_FILE = {"type": "string", "format": "binary"}
_POINTS = {"type": "array", "items": {"type": "array", "items": {"type": "number"}}}
_EXAMPLE = [[round(0.1 * row, 1), round(0.3 * (row % 7), 1)] for row in range(20)]
TABLE_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            Format.JSON: {
                "schema": {
                    "type": "object",
                    "required": ["points"],
                    "properties": {"points": _POINTS},
                },
                "example": {"points": _EXAMPLE},
            },
            "multipart/form-data": {
                "schema": {"type": "object", "required": ["file"], "properties": {"file": _FILE}}
            },
            Format.CSV: {
                "schema": {"type": "string"},
                "example": "id,x,y\n007,0.1,0.2\n008,0.3,0.4",
            },
            **{name: {"schema": _FILE} for name in Format if name not in (Format.JSON, Format.CSV)},
        },
    }
}
