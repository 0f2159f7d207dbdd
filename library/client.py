"""A small client for a running service."""

import csv
import io
import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NotRequired, Self, TypedDict, Unpack
from urllib.parse import unquote

import httpx

from semidual.core.choices import Direction
from semidual.core.errors import (
    InvalidInput,
    SemidualError,
    Unavailable,
    warn_failed,
    warn_left_out,
    warn_outside,
)
from semidual.library.inputs import (
    FilePath,
    is_outsider,
    is_path,
    named_batches,
    outsider_name,
    two_samples,
)
from semidual.library.outputs import wanted_format

DEFAULT_URL = "http://127.0.0.1:8000"
OUTAGE_SECONDS = 60  # How long `watch` waits for a service that went away.

Json = dict[str, Any]


class TableOptions(TypedDict):
    columns: NotRequired[Sequence[str] | None]
    header: NotRequired[bool | None]
    sheet: NotRequired[str | None]
    drop_bad_rows: NotRequired[bool]
    matrix: NotRequired[str | None]


class ServiceError(SemidualError):
    """The service refused a request."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class ExperimentFailed(SemidualError):
    """An experiment ended without succeeding."""


class Client:
    """`url` and `token` default to SEMIDUAL_URL and SEMIDUAL_TOKEN.

    Samples are arrays, pandas or polars frames, AnnData, or the paths of files.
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

    def upload(
        self,
        data: Any,
        weights: Any = None,
        *,
        name: str | None = None,
        labels: str | None = None,
        by: str | None = None,
        value: Any = None,
        **options: Unpack[TableOptions],
    ) -> Json:
        """Store a dataset, and describe it. `weights` is a column's name, or an array.

        With `by` and `value`, it has only the rows with that value in that column.
        """
        query = {"name": name, "labels": labels, "by": by, "value": value, **options}
        dataset = self._send_table("/datasets", data, weights, query)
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

    def fit(
        self,
        source: Any,
        target: Any = None,
        weights: Any = None,
        *,
        by: str | None = None,
        between: Sequence[Any] | None = None,
        **spec: Any,
    ) -> Json:
        """Learn a map between two samples, wait for it, and describe it.

        `weights`, `by` and `between` are as in `semidual.fit`. The other keywords are the table
        options of `upload`, and the fields of an experiment's spec.
        """
        from semidual.core.tables.frames import lined_up

        (source, first), (target, second) = two_samples(
            source, lined_up(source, target), by, between
        )
        options = _pop_table_options(spec)
        of_source, of_target = self.side_weights(source, target, weights, **options)
        problem = {
            "source": self.upload(source, of_source, by=by, value=first, **options)["id"],
            "target": self.upload(target, of_target, by=by, value=second, **options)["id"],
        }
        return self.map(self.wait(self.submit({"problem": problem, **spec})["id"])["map_id"])

    def correct(
        self,
        data: Any,
        *,
        batch: str | None = None,
        reference: Any = None,
        labels: str | None = None,
        weights: str | None = None,
        **spec: Any,
    ) -> Json:
        """Move batches onto a reference, wait for all of them, and return `correction`'s report.

        The arguments are as in `semidual.correct`. A batch that fails has an `error` and no
        `map_id`.
        """
        query = {"labels": labels, **_pop_table_options(spec)}
        ids: dict[str, str] = {}
        refused: dict[str, str] = {}
        try:
            if batch is None:
                tables, reference = named_batches(data, reference)
            else:
                parts = self._send_table("/datasets/split", data, weights, query | {"by": batch})
                ids = {part["name"]: part["id"] for part in parts["items"]}
                tables, reference = _reference_beside(list(ids), batch, reference)
            for name, table in tables.items():
                try:
                    ids[name] = self.upload(table, weights, name=name[:200], **query)["id"]
                except (ServiceError, InvalidInput, OSError) as error:
                    refused[name] = str(error)
            if refused and (reference in refused or len(ids) < 2):
                name = reference if reference in refused else next(iter(refused))
                raise InvalidInput(f"{name}: {refused[name]}")
            problem = {"batches": list(ids.values()), "reference": ids.get(reference)}
            id_ = self.submit({"problem": problem, **spec})["id"]
        except (ServiceError, InvalidInput):
            for unused in ids.values():
                self._request("DELETE", f"/datasets/{unused}")
            raise
        *_, experiment = self.watch(id_)
        if experiment["status"] == "cancelled":
            raise ExperimentFailed("The experiment was cancelled.")
        report = _with_refused(self.correction(id_), refused)
        warn_failed({each["name"]: each["error"] for each in report["batches"] if each["error"]})
        return report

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

    def correction(self, experiment_id: str) -> Json:
        return self._get(f"/experiments/{experiment_id}/correction")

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
        matrix: str | None = None,
    ) -> Any:
        """An array for an array, and for a frame a copy with its feature columns moved."""
        import numpy as np

        from semidual.core.tables import formats, frames
        from semidual.core.tables.features import for_map
        from semidual.core.tables.table import Options, Table

        about, options = self.map(map_id), Options(columns, drop_bad_rows=drop_bad_rows)
        table = frames.as_table(data, about["columns"], matrix)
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
        return frames.like(data, features, np.load(io.BytesIO(response.content)), matrix)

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
        accept = {"Accept": wanted_format(Path(path), Path(output)) or "*/*"}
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


def _pop_table_options(keywords: Json) -> Any:
    return {key: keywords.pop(key) for key in TableOptions.__annotations__ if key in keywords}


def _reference_beside(values: list[str], column: str, reference: Any) -> tuple[Json, str | None]:
    """For the batches of one table: a reference that is still to be uploaded, and its name."""
    from semidual.core.spec.selection import find_value

    if reference is None:
        return {}, None
    if is_outsider(reference, values):
        return {(name := outsider_name(reference, values)): reference}, name
    return {}, find_value(values, column, reference)


def _with_refused(report: Json, refused: dict[str, str]) -> Json:
    """A correction's report, with the batches that could not even be uploaded."""
    nothing = dict.fromkeys(("dataset", "map_id", "correction", "labels"))
    for name, reason in refused.items():
        report["batches"].append(nothing | {"name": name, "status": "failed", "error": reason})
    return report | {"complete": report["complete"] and not refused}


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
