"""A small client for a running service."""

import csv
import io
import json
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any, NotRequired, Self, TypedDict, Unpack
from urllib.parse import unquote

import httpx

from semidual.core.choices import Direction
from semidual.core.errors import (
    InvalidInput,
    SemidualError,
    Unavailable,
    warn_left_out,
    warn_outside,
)
from semidual.core.tables.media import Format

DEFAULT_URL = "http://127.0.0.1:8000"
OUTAGE_SECONDS = 60  # How long `watch` waits for a service that went away.

Json = dict[str, Any]
FilePath = str | os.PathLike[str]


class TableOptions(TypedDict):
    columns: NotRequired[Sequence[str] | None]
    header: NotRequired[bool | None]
    sheet: NotRequired[str | None]
    drop_bad_rows: NotRequired[bool]


class ServiceError(SemidualError):
    """The service refused a request."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class ExperimentFailed(SemidualError):
    """An experiment ended without succeeding."""


class Client:
    """`url` and `token` default to SEMIDUAL_URL and SEMIDUAL_TOKEN.

    Samples are arrays, pandas or polars frames, or the paths of files.
    """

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

    def upload(self, data: Any, weights: Any = None, **options: Unpack[TableOptions]) -> Json:
        """Store a dataset, and describe it. `weights` is a column's name, or an array."""
        dataset = self._send_table("/datasets", data, weights, options)
        if not options.get("columns"):
            warn_left_out(dataset["ignored_reasons"])
        return dataset

    def side_weights(
        self, source: Any, target: Any, weights: Any, **options: Unpack[TableOptions]
    ) -> list[Any]:
        """What to pass to `upload` with each sample, for the `weights` of a fit."""
        if weights is None:
            return [None, None]
        from semidual.core.tables.weights import for_each_side

        def labels(side: int) -> list[str]:
            data = (source, target)[side]
            return list(self._send_table("/datasets/columns", data, None, options)["columns"])

        return for_each_side(weights, labels)

    def submit(self, spec: Json) -> Json:
        return dict(self._request("POST", "/experiments", json=spec).json())

    def fit(self, source: Any, target: Any, weights: Any = None, **spec: Any) -> Json:
        """Learn a map between two samples, wait for it, and describe it.

        `weights` are as in `semidual.fit`. The other keywords are the table options of `upload`,
        and the fields of an experiment's spec.
        """
        from semidual.core.tables.frames import lined_up

        target = lined_up(source, target)
        options: Any = {key: spec.pop(key) for key in TableOptions.__annotations__ if key in spec}
        of_source, of_target = self.side_weights(source, target, weights, **options)
        problem = {
            "source": self.upload(source, of_source, **options)["id"],
            "target": self.upload(target, of_target, **options)["id"],
        }
        return self.map(self.wait(self.submit({"problem": problem, **spec})["id"])["map_id"])

    def watch(self, experiment_id: str) -> Iterator[Json]:
        """The experiment each time it changes, until it ends. It rides out a restart."""
        experiment, heard = self.experiment(experiment_id), time.monotonic()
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

    def wait(self, experiment_id: str) -> Json:
        """The experiment once it has succeeded."""
        *_, experiment = self.watch(experiment_id)
        if experiment["status"] != "succeeded":
            raise ExperimentFailed(experiment["failure"] or "The experiment was cancelled.")
        return experiment

    def experiments(self, limit: int = 50, offset: int = 0) -> list[Json]:
        return list(self._get("/experiments", limit=limit, offset=offset)["items"])

    def experiment(self, experiment_id: str) -> Json:
        return self._get(f"/experiments/{experiment_id}")

    def runs(self, experiment_id: str) -> list[Json]:
        return list(self._get(f"/experiments/{experiment_id}/runs")["items"])

    def rate(self, experiment_id: str, target_error: float | None = None) -> Json:
        return self._get(f"/experiments/{experiment_id}/rate", target_error=target_error)

    def approximation(self, experiment_id: str) -> Json:
        return self._get(f"/experiments/{experiment_id}/approximation")

    def cancel(self, experiment_id: str) -> Json:
        return dict(self._request("POST", f"/experiments/{experiment_id}/cancel").json())

    def retry(self, experiment_id: str) -> Json:
        return dict(self._request("POST", f"/experiments/{experiment_id}/retry").json())

    def map(self, map_id: str) -> Json:
        return self._get(f"/maps/{map_id}")

    def transport(
        self,
        map_id: str,
        data: Any,
        direction: Direction = "forward",
        t: float = 1,
        *,
        columns: Sequence[str] | None = None,
        drop_bad_rows: bool = False,
    ) -> Any:
        """An array for an array, and for a frame a copy with its feature columns moved."""
        import numpy as np

        from semidual.core.tables import formats, frames
        from semidual.core.tables.features import for_map
        from semidual.core.tables.table import Options, Table

        about, options = self.map(map_id), Options(columns, drop_bad_rows=drop_bad_rows)
        table = frames.as_table(data, about["columns"])
        features = for_map(table, about["columns"], about["dim"], options)
        response = self._request(
            "POST",
            f"/maps/{map_id}/transport",
            content=io.BytesIO(formats.pack(Table(features.points))),  # Sent without copies.
            params={"direction": direction, "t": t},
        )
        warn_outside(
            int(response.headers["X-Points-Outside"]), _names(response, "X-Columns-Outside")
        )
        return frames.like(data, features, np.load(io.BytesIO(response.content)))

    def transport_file(
        self,
        map_id: str,
        path: FilePath,
        output: FilePath,
        direction: Direction = "forward",
        t: float = 1,
        **options: Unpack[TableOptions],
    ) -> Json:
        """Write the moved table in the format that `output`'s extension names."""
        query = {**options, "direction": direction, "t": t}
        accept = {"Accept": _wanted_format(Path(path), Path(output))}
        response = self._send_file(f"/maps/{map_id}/transport", Path(path), query, headers=accept)
        Path(output).write_bytes(response.content)
        return {
            "output": os.fspath(output),
            "outside": int(response.headers["X-Points-Outside"]),
            "outside_columns": _names(response, "X-Columns-Outside"),
            "sheets_left_out": _names(response, "X-Sheets-Left-Out"),
            "dropped_rows": int(response.headers["X-Dropped-Rows"]),
        }

    def export(self, map_id: str, path: FilePath) -> None:
        """Save the map's file, for `semidual.load`."""
        Path(path).write_bytes(self._request("GET", f"/maps/{map_id}/export").content)

    def _get(self, path: str, **query: Any) -> Json:
        return dict(self._request("GET", path, params=_query(query)).json())

    def _send_table(self, route: str, data: Any, weights: Any, options: TableOptions) -> Json:
        if isinstance(data, str | os.PathLike):
            if not isinstance(weights, str | None):
                raise InvalidInput("A file's weights must be in the file. Give that column's name.")
            return dict(self._send_file(route, Path(data), {**options, "weights": weights}).json())
        from semidual.core.tables import formats, frames
        from semidual.core.tables.weights import with_weights

        table, column = with_weights(frames.as_table(data), weights)
        query = _query({**options, "header": False, "weights": column})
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


def _wanted_format(path: Path, output: Path) -> str:
    """A name such as `.txt` stands for the input's own format, where it can be true of that."""
    suffix, sent = output.suffix.lower(), Format.of_file(path.name)
    if suffix != ".gz":
        if format_ := Format.of_file(output.name):
            return format_
        own = PurePath(path.name.lower().removesuffix(".gz")).suffix
        if suffix in ("", own) or (suffix == ".txt" and sent in (Format.CSV, Format.TSV)):
            return "*/*"
    known = ", ".join(f".{name.lower()}" for name in Format.__members__)
    raise InvalidInput(
        f"No {suffix} file can be written. End the output's name with one of {known}."
    )


def _names(response: httpx.Response, header: str) -> list[str]:
    return [unquote(name) for name in response.headers[header].split(",") if name]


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
