"""How a caller's tables become datasets, and those the `problem` of a spec."""

from collections.abc import Callable, Sequence
from typing import Any, Unpack

from semidual.core.errors import InvalidInput, warn_left_out
from semidual.library.connection import Connection, Json, ServiceError
from semidual.library.inputs import (
    TableOptions,
    is_outsider,
    is_path,
    named_batches,
    outsider_name,
    two_samples,
)
from semidual.library.keywords import two_halves


class Uploader(Connection):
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

    def upload_samples(
        self,
        source: Any,
        target: Any = None,
        weights: Any = None,
        *,
        truth: Sequence[Any] | None = None,
        by: str | None = None,
        between: Sequence[Any] | None = None,
        on_upload: Callable[[Json], None] = lambda _: None,
        **options: Unpack[TableOptions],
    ) -> Json:
        """Store the tables of a fit or a study, and return the `problem` that names them."""
        if not (is_path(source) or target is None):
            from semidual.core.tables.frames import lined_up

            target = lined_up(source, target)
        (source, first), (target, second) = two_samples(source, target, by, between)
        halves = {} if truth is None else two_halves(truth)

        def store(field: str, data: Any, weights: Any = None, **rows: Any) -> Any:
            try:
                dataset = self.upload(data, weights, **rows, **options)
            except ServiceError as error:
                name = data if is_path(data) else field
                raise ServiceError(error.status, f"{name}: {error}") from error
            on_upload(dataset)
            return dataset["id"]

        of_source, of_target = self.side_weights(source, target, weights, **options)
        problem = {
            "source": store("source", source, of_source, by=by, value=first),
            "target": store("target", target, of_target, by=by, value=second),
        }
        if halves:
            problem["truth"] = {key: store(f"truth.{key}", half) for key, half in halves.items()}
        return problem

    def _submit_batches(
        self,
        data: Any,
        batch: str | None,
        reference: Any,
        weights: str | None,
        query: Json,
        spec: Json,
    ) -> tuple[str, dict[str, str]]:
        """The correction's id, and why each batch that could not be uploaded was refused.

        If the whole is refused, no dataset stays behind.
        """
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
            return self.submit({"problem": problem, **spec})["id"], refused
        except ServiceError, InvalidInput:
            for unused in ids.values():
                self._request("DELETE", f"/datasets/{unused}")
            raise


def _reference_beside(values: list[str], column: str, reference: Any) -> tuple[Json, str | None]:
    """For the batches of one table: a reference that is still to be uploaded, and its name."""
    from semidual.core.spec.selection import find_value

    if reference is None:
        return {}, None
    if is_outsider(reference, values):
        return {(name := outsider_name(reference, values)): reference}, name
    return {}, find_value(values, column, reference)
