"""The client's side of HTTP: requests, tables on the wire, event streams and refusals."""

import csv
import io
import json
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import httpx

from semidual.core.errors import InvalidInput, SemidualError, Unavailable
from semidual.library.inputs import is_path
from semidual.library.keywords import plain

DEFAULT_URL = "http://127.0.0.1:8000"
OUTAGE_SECONDS = 60  # How long `watch` waits for a service that went away.

Json = dict[str, Any]


class ServiceError(SemidualError):
    """The service refused a request."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class Connection:
    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        self.url = url or os.environ.get("SEMIDUAL_URL") or DEFAULT_URL
        token = token or os.environ.get("SEMIDUAL_TOKEN")
        self.http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {token}"} if token else None,
            timeout=httpx.Timeout(600, connect=5),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()

    def submit(self, spec: Json) -> Json:
        return dict(self._request("POST", "/experiments", json=plain(spec)).json())

    def watch(self, experiment_id: str) -> Iterator[Json]:
        """The experiment each time it changes, until it ends. It rides out a restart."""
        experiment, heard = self._get(f"/experiments/{experiment_id}"), time.monotonic()
        yield experiment
        while experiment["status"] in ("queued", "running"):
            try:
                with self.http.stream("GET", f"/experiments/{experiment_id}/events") as events:
                    if events.is_client_error:
                        raise _refusal(events)
                    for line in events.iter_lines():
                        heard = time.monotonic() if events.is_success else heard
                        if line.startswith("data:"):
                            yield (experiment := json.loads(line.removeprefix("data:")))
                    events.raise_for_status()
            except httpx.HTTPError as error:
                if time.monotonic() > heard + OUTAGE_SECONDS:
                    raise Unavailable(f"The service at {self.url} went away.") from error
                time.sleep(1)

    def _get(self, path: str, **query: Any) -> Json:
        return dict(self._request("GET", path, params=_query(query)).json())

    def _send_table(self, route: str, data: Any, weights: Any, options: Mapping[str, Any]) -> Json:
        if is_path(data):
            if not isinstance(weights, str | None):
                raise InvalidInput("A file's weights must be in the file. Give that column's name.")
            return dict(self._send_file(route, Path(data), {**options, "weights": weights}).json())
        from semidual.core.tables import formats, frames
        from semidual.core.tables.annotated import is_anndata
        from semidual.core.tables.weights import with_weights

        known = options.get("columns") if is_anndata(data) else None
        table = frames.as_table(data, known, options.get("matrix"))
        table, column = with_weights(table, weights)
        query = _query({**options, "header": False, "weights": column, "matrix": None})
        body = io.BytesIO(formats.pack(table))
        return dict(self._request("POST", route, content=body, params=query).json())

    def _send_file(self, route: str, path: Path, query: Any, **more: Any) -> httpx.Response:
        with path.open("rb") as file:
            return self._request("POST", route, files={"file": file}, params=_query(query), **more)

    def _request(self, method: str, path: str, **more: Any) -> httpx.Response:
        try:
            response = self.http.request(method, path, **more)
        except httpx.TransportError as error:
            raise Unavailable(
                f"No service answers at {self.url} ({error}). Start one with `semidual serve`, "
                "or set SEMIDUAL_URL."
            ) from error
        if not response.is_success:
            raise _refusal(response)
        return response


def _refusal(response: httpx.Response) -> ServiceError:
    response.read()
    is_problem = "problem+json" in response.headers.get("content-type", "")
    detail = response.json()["detail"] if is_problem else response.reason_phrase
    return ServiceError(response.status_code, detail)


def _query(values: Any) -> Json:
    query = {key: value for key, value in values.items() if value is not None}
    if "columns" in query:
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(query["columns"])
        query["columns"] = line.getvalue()
    return query
