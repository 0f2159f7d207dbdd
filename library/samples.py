"""What the service does with uploads, for tables at hand: the same points and the same refusals."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import Any

from semidual.core.errors import naming, warn_left_out
from semidual.core.limits import Limits
from semidual.core.measure.measure import Measure
from semidual.core.spec.selection import Roles, rows_with, select
from semidual.core.spec.truth import Paired, pair_up
from semidual.core.tables import frames
from semidual.core.tables.features import Features, align
from semidual.core.tables.table import Options, Table
from semidual.core.tables.weights import for_each_side, with_weights
from semidual.library.inputs import two_samples
from semidual.library.keywords import two_halves
from semidual.library.tables import Loaded


def read_samples(
    source: Any,
    target: Any,
    by: str | None,
    between: Sequence[Any] | None,
    weights: Any,
    options: Options,
) -> tuple[Measure, Measure, list[str] | None]:
    """Both clouds with their columns lined up, and the names."""
    sides = two_samples(source, frames.lined_up(source, target), by, between)
    (source, of_source), (target, of_target) = sides
    tables = [_table(source, options)]
    tables.append(tables[0] if target is source else _table(target, options))

    def features(table: Table, value: Any, weights: Any) -> Features:
        table, column = with_weights(table, weights)
        rows = table if by is None else rows_with(table, by, value)
        return select(rows, options, Roles(column, by=by))[0]

    each = for_each_side(weights, lambda side: tables[side].labels)
    x, y = map(features, tables, (of_source, of_target), each, strict=True)
    if options.columns is None:
        warn_left_out(x.ignored | y.ignored)
    order = align(x.names, y.names, (len(x.columns), len(y.columns)))
    measures = Measure.of(x.points, x.weights), Measure.of(y.points[:, order], y.weights)
    return *measures, x.names or y.names


def read_truth(truth: Any, columns: list[str] | None, dim: int, options: Options) -> Paired:
    """With its columns in the order of these, which are the samples'."""

    def features(field: str, half: Any) -> Features:
        with naming(f"truth.{field}"):
            return select(_table(half, options), options, Roles())[0]

    x, y = starmap(features, two_halves(truth).items())
    of_points, of_images = pair_up(_Half.of(x), _Half.of(y), columns, dim)
    return Paired(Measure.of(x.points[:, of_points]), y.points[:, of_images])


@dataclass(frozen=True)
class _Half:
    rows: int
    dim: int
    dropped_rows: int
    columns: list[str] | None

    @staticmethod
    def of(features: Features) -> _Half:
        rows, dim = features.points.shape
        return _Half(rows, dim, features.dropped_rows, features.names)


def _table(data: Any, options: Options) -> Table:
    return Loaded.of(data, options, Limits()).table
