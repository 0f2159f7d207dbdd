"""Tables that arrive as a raw body or as a multipart `file`."""

import contextlib
import csv
import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from anyio import to_thread
from fastapi import Depends, Query, Request
from starlette.datastructures import UploadFile

from semidual.api.service import Service
from semidual.core.errors import InvalidInput, UnsupportedFormat
from semidual.core.tables import formats
from semidual.core.tables.media import Format
from semidual.core.tables.table import Options

LARGE_BYTES = 2**20
# What clients send when they were not told the type. Windows calls a CSV file an Excel file.
VAGUE_TYPES = (
    "",
    "application/octet-stream",
    "application/x-www-form-urlencoded",
    "text/plain",
    "application/vnd.ms-excel",
)

Result = TypeVar("Result")


@dataclass(frozen=True)
class Upload:
    data: bytes
    format: Format
    name: str | None


async def handle(request: Request, service: Service, work: Callable[[Upload], Result]) -> Result:
    """Run `work` off the event loop. Large bodies take turns, and small ones pass them by.

    A large body is not read before its turn, which bounds the memory that they hold together.
    """
    small = int(request.headers.get("content-length", LARGE_BYTES)) < LARGE_BYTES
    async with contextlib.nullcontext() if small else service.large_requests:
        return await to_thread.run_sync(work, await _receive(request))


async def _receive(request: Request) -> Upload:
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type == "multipart/form-data":
        async with request.form() as form:
            if not isinstance(file := form.get("file"), UploadFile):
                raise InvalidInput(
                    "The form has no `file`. Send the table in a field of that name."
                )
            if len(form.multi_items()) > 1:
                raise InvalidInput(
                    "The form takes one `file` and no more. Put options in the query."
                )
            data, name = await file.read(), (file.filename or "").replace("\0", "")[:200]
        return Upload(data, formats.recognise(data, Format.of_file(name)), name or None)

    if (declared := Format.named(media_type)) is None and media_type not in VAGUE_TYPES:
        raise UnsupportedFormat(f"Content-Type must be one of {', '.join(Format)}, or multipart.")
    buffer = io.BytesIO()  # Unlike joining the chunks, this never holds the body twice.
    async for chunk in request.stream():
        buffer.write(chunk)
    data = buffer.getvalue()
    return Upload(data, formats.recognise(data, declared), None)


async def _options(
    columns: Annotated[
        str | None,
        Query(description="The features, comma-separated: names, or else numbers from 1."),
    ] = None,
    header: Annotated[bool | None, Query(description="Whether the first row has names.")] = None,
    sheet: Annotated[str | None, Query(description="Which sheet of a workbook.")] = None,
    drop_bad_rows: Annotated[bool, Query(description="Skip rows with an unreadable cell.")] = False,
) -> Options:
    names = next(csv.reader(io.StringIO(columns, newline=""))) if columns else None
    return Options(names or None, header, sheet, drop_bad_rows)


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
            **{
                name: {"schema": _FILE}
                for name in (Format.TSV, Format.NPY, Format.PARQUET, Format.XLSX)
            },
        },
    }
}
