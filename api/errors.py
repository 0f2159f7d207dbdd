"""Every failure leaves as RFC 9457 `application/problem+json`."""

import logging
import sqlite3
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy.exc import DBAPIError, TimeoutError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from semidual.core import errors
from semidual.core.spec.faults import field_name
from semidual.core.store.database import DISK_FULL, is_disk_full

MEDIA_TYPE = "application/problem+json"
MOST_FIELD_ERRORS = 10
STATUSES = {
    errors.TooLarge: 413,
    errors.UnsupportedFormat: 415,
    errors.InvalidInput: 422,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.MissingData: 424,
    errors.PluginFailed: 424,
    errors.QueueFull: 429,
    errors.Unavailable: 503,
}

log = logging.getLogger(__name__)


class FieldError(BaseModel):
    field: str
    message: str


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldError] | None = None


def _schema() -> dict[str, Any]:
    """Whole in itself. As a route's `model`, FastAPI would list it under application/json."""
    schema = Problem.model_json_schema()
    schema["properties"]["errors"] = {"type": "array", "items": schema.pop("$defs")["FieldError"]}
    return schema


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {"description": "A problem", "content": {MEDIA_TYPE: {"schema": _schema()}}}
    for status in ("4XX", "5XX")
}


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, **extra: Any
) -> JSONResponse:
    body = Problem(
        title=HTTPStatus(status).phrase, status=status, detail=_printable(detail), **extra
    )
    return JSONResponse(body.model_dump(exclude_none=True), status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    @app.exception_handler(errors.SemidualError)
    async def domain(_: Request, error: errors.SemidualError) -> JSONResponse:
        status = next(code for kind, code in STATUSES.items() if isinstance(error, kind))
        return problem(status, str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        # The input is not echoed: it can be huge, or a NaN that JSON cannot carry.
        found = [_field_error(item) for item in error.errors()[:MOST_FIELD_ERRORS]]
        return problem(422, " ".join(f"{e.field}: {e.message}." for e in found), errors=found)

    @app.exception_handler(HTTPException)
    async def http(_: Request, error: HTTPException) -> JSONResponse:
        return problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(ClientDisconnect)
    async def gone(_: Request, error: ClientDisconnect) -> JSONResponse:
        return problem(400, "The body was cut off.")

    @app.exception_handler(OSError)
    @app.exception_handler(sqlite3.Error)
    @app.exception_handler(DBAPIError)
    @app.exception_handler(TimeoutError)
    async def storage(_: Request, error: Exception) -> JSONResponse:
        log.error("Storage failed: %s", error)
        if is_disk_full(error):
            return problem(507, DISK_FULL)
        return problem(
            503, "The storage cannot be reached. Try again shortly.", {"Retry-After": "5"}
        )

    @app.exception_handler(Exception)
    async def unexpected(_: Request, error: Exception) -> JSONResponse:
        return problem(500, "The service hit a fault of its own. Its log has the details.")


def _field_error(item: Mapping[str, Any]) -> FieldError:
    field = "body" if item["type"] == "json_invalid" else field_name(item["loc"][1:]) or "body"
    return FieldError(field=_printable(field), message=item["msg"].removeprefix("Value error, "))


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
