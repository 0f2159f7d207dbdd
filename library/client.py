"""A small client for a running service."""

import io
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack
from urllib.parse import unquote

import httpx

from semidual.core.choices import Direction
from semidual.core.errors import FailedRunWarning, SemidualError, warn_failed, warn_outside
from semidual.library import outputs
from semidual.library.connection import Json, ServiceError
from semidual.library.inputs import FilePath, TableOptions
from semidual.library.keywords import check_problem, pop_table_options, solver_fields
from semidual.library.uploads import Uploader

if TYPE_CHECKING:
    from semidual.core.maps.map import Map

__all__ = ["Client", "ExperimentFailed", "ServiceError"]

ABOUT_SAMPLES = ("truth", "weights", "by", "between")


class ExperimentFailed(SemidualError):
    """An experiment ended without succeeding."""


class Client(Uploader):
    """`url` and `token` default to SEMIDUAL_URL and SEMIDUAL_TOKEN.

    Samples are arrays, pandas or polars frames, AnnData, or the paths of files.
    """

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
        options = pop_table_options(spec)
        problem = self.upload_samples(source, target, weights, by=by, between=between, **options)
        return self.map(self.wait(self.submit({"problem": problem, **spec})["id"])["map_id"])

    def study(
        self,
        source: Any = None,
        target: Any = None,
        *,
        benchmark: str | None = None,
        dim: int | None = None,
        solver: str | Mapping[str, Any] | None = None,
        solvers: Mapping[str, str | Mapping[str, Any]] | None = None,
        **spec: Any,
    ) -> Json:
        """Run a study, wait for it, and return its `comparison`, with the `experiment_id`.

        The arguments are as in `semidual.study`, but solvers and pairs go by name.
        """
        about_samples = {key: spec.pop(key) for key in ABOUT_SAMPLES if key in spec}
        check_problem(benchmark, dim, source, target, *about_samples.values())
        spec |= solver_fields(solver, solvers)
        if benchmark is None:
            problem = self.upload_samples(
                source, target, **about_samples, **pop_table_options(spec)
            )
        else:
            problem = {"benchmark": benchmark, "dim": 2 if dim is None else dim}
        id_ = self.submit({"kind": "estimation", "problem": problem, **spec})["id"]
        failure = self._outlast(id_)["failure"]
        report = self.comparison(id_)
        if not any(solver["points"] for solver in report["solvers"]):
            raise ExperimentFailed(failure)
        if failure:
            warnings.warn(failure, FailedRunWarning, stacklevel=2)
        return {"experiment_id": id_} | report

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
        query = {"labels": labels, **pop_table_options(spec)}
        id_, refused = self._submit_batches(data, batch, reference, weights, query, spec)
        self._outlast(id_)
        report = _with_refused(self.correction(id_), refused)
        warn_failed({each["name"]: each["error"] for each in report["batches"] if each["error"]})
        return report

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

    def rate(
        self, experiment_id: str, target_error: float | None = None, solver: str | None = None
    ) -> Json:
        route = f"/experiments/{experiment_id}/rate"
        return self._get(route, target_error=target_error, solver=solver)

    def comparison(self, experiment_id: str, against: str | None = None) -> Json:
        return self._get(f"/experiments/{experiment_id}/comparison", against=against)

    def plugins(self) -> Json:
        """The `solvers` and `pairs` that a spec may name."""
        return self._get("/plugins")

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
        accept = {"Accept": outputs.wanted_format(Path(path), Path(output)) or "*/*"}
        response = self._send_file(f"/maps/{map_id}/transport", Path(path), query, headers=accept)
        outputs.write(Path(output), [response.content])
        return {
            "output": os.fspath(output),
            "outside": int(response.headers["X-Points-Outside"]),
            "outside_columns": _names(response, "X-Columns-Outside"),
            "sheets_left_out": _names(response, "X-Sheets-Left-Out"),
            "dropped_rows": int(response.headers["X-Dropped-Rows"]),
        }

    def export(
        self,
        map_id: str,
        path: FilePath,
        format: outputs.ExportFormat | None = None,
        direction: Direction = "forward",
    ) -> None:
        """Save the map's file for `semidual.load`, or one `direction` of it as ONNX.

        With no `format`, a path that ends in .onnx gets ONNX.
        """
        query = {"format": outputs.export_format(path, format), "direction": direction}
        content = self._request("GET", f"/maps/{map_id}/export", params=query).content
        outputs.write(Path(path), [content])

    def load(self, map_id: str) -> Map:
        """The map itself, in this process, where it moves tensors and gives `to_torch`."""
        from semidual.core.maps.map import Map

        return Map.from_bytes(self._request("GET", f"/maps/{map_id}/export").content)

    def _outlast(self, experiment_id: str) -> Json:
        """The experiment once it has ended, even if some of its runs failed."""
        *_, experiment = self.watch(experiment_id)
        if experiment["status"] == "cancelled":
            raise ExperimentFailed("The experiment was cancelled.")
        return experiment


def _with_refused(report: Json, refused: dict[str, str]) -> Json:
    """A correction's report, with the batches that could not even be uploaded."""
    nothing = dict.fromkeys(("dataset", "map_id", "correction", "labels"))
    for name, reason in refused.items():
        report["batches"].append(nothing | {"name": name, "status": "failed", "error": reason})
    return report | {"complete": report["complete"] and not refused}


def _names(response: httpx.Response, header: str) -> list[str]:
    return [unquote(name) for name in response.headers[header].split(",") if name]
