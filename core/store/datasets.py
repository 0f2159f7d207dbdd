"""Uploaded samples."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from sqlalchemy import func, insert, or_, select
from sqlalchemy.orm import Session

from semidual.core.arrays import Array
from semidual.core.errors import Conflict
from semidual.core.measure.measure import Measure
from semidual.core.spec.problems import Truth
from semidual.core.spec.selection import Labels
from semidual.core.spec.truth import Paired, pair_up
from semidual.core.store.database import Database, find
from semidual.core.store.models import Dataset, DatasetBlock, Experiment, Run
from semidual.core.tables.features import Features, align, check_transformable

BLOCK_BYTES = 2**23


def add(
    session: Session,
    name: str | None,
    features: Features,
    copies: int = 0,
    weights: str | None = None,
    labels: Labels | None = None,
) -> Dataset:
    points = features.points
    dataset = Dataset(
        name=name,
        rows=len(points),
        dim=points.shape[1],
        columns=features.names,
        ignored_columns=list(features.ignored),
        ignored_reasons=features.ignored,
        dropped_rows=features.dropped_rows,
        weights=weights,
        copies=copies,
        labels=labels.column if labels else None,
        label_names=labels.names if labels else None,
    )
    session.add(dataset)
    session.flush()
    count = math.ceil(points.nbytes / BLOCK_BYTES)
    parts = [points, features.weights, labels.codes if labels else None]
    for position in range(count):
        block = np.column_stack([part[position::count] for part in parts if part is not None])
        data = block.astype("<f8", copy=False).tobytes()
        session.execute(
            insert(DatasetBlock).values(dataset_id=dataset.id, position=position, data=data)
        )
    session.refresh(dataset)
    return dataset


def get(session: Session, id_: str) -> Dataset:
    return find(session, Dataset, id_, "dataset")


def page(session: Session, limit: int, offset: int) -> tuple[Sequence[Dataset], int]:
    newest = select(Dataset).order_by(Dataset.created_at.desc(), Dataset.id)
    total = session.execute(select(func.count(Dataset.id))).scalar_one()
    return session.scalars(newest.limit(limit).offset(offset)).all(), total


def delete(session: Session, id_: str) -> None:
    dataset = find(session, Dataset, id_, "dataset", with_for_update=True)
    corrects = Experiment.id.in_(select(Run.experiment_id).filter_by(batch=id_))
    places = Experiment.source_id, Experiment.target_id, Experiment.points_id, Experiment.mapped_id
    uses = or_(corrects, *(place == id_ for place in places))
    if user := session.scalar(select(Experiment.id).where(uses).limit(1)):
        raise Conflict(f"Experiment {user} uses this dataset. Delete the experiment first.")
    session.delete(dataset)


def load_pair(
    database: Database,
    source_id: str,
    target_id: str,
    sample: bool = False,
    line_up: Callable[..., list[int]] = align,
) -> tuple[Measure, Measure, list[str] | None]:
    """Both clouds with their columns lined up, and the names. A `sample` is one block of each."""
    with database.read() as session:
        source, target = get(session, source_id), get(session, target_id)
    order = line_up(source.columns, target.columns, (source.dim, target.dim))
    return (
        _load(database, source, list(range(source.dim)), sample),
        _load(database, target, order, sample),
        source.columns or target.columns,
    )


def load_truth(database: Database, truth: Truth, columns: list[str] | None, dim: int) -> Paired:
    """With its columns in the order of these, which are the samples'."""
    with database.read() as session:
        halves = get(session, truth.points), get(session, truth.mapped)
    orders = pair_up(*halves, columns, dim)
    points, mapped = (_load(database, *half, False) for half in zip(halves, orders, strict=True))
    return Paired(points, mapped.points)


def check_log1p(database: Database, id_: str, side: str) -> None:
    """Refuses a dataset that has a value outside that transform's domain."""
    with database.read() as session:
        dataset = session.get(Dataset, id_)
    if dataset:
        points = _load(database, dataset, list(range(dataset.dim)), sample=False).points
        check_transformable(points, "log1p", dataset.columns, f"the {side}")


def load_rows(database: Database, dataset: Dataset, rows: np.ndarray) -> Measure:
    """Only these rows, with one block in memory at a time."""
    count, found = _count_blocks(database, dataset), np.empty((len(rows), _width(dataset)))
    for position in np.unique(rows % count):
        here = rows % count == position
        found[here] = _block(database, dataset, int(position))[rows[here] // count]
    return Measure.of(found[:, : dataset.dim], _weights(dataset, found))


def load_labels(database: Database, id_: str) -> Labels | None:
    """The dataset's labels, if it has any."""
    with database.read() as session:
        dataset = get(session, id_)
        if dataset.labels is None or dataset.label_names is None:
            return None
    count, codes = _count_blocks(database, dataset), np.empty(dataset.rows, int)
    for position in range(count):
        codes[position::count] = _block(database, dataset, position)[:, -1]
    return Labels(dataset.labels, dataset.label_names, codes)


def _load(database: Database, dataset: Dataset, columns: list[int], sample: bool) -> Measure:
    if sample:
        block = _block(database, dataset, 0)
        return Measure.of(block[:, columns], _weights(dataset, block))
    count = _count_blocks(database, dataset)
    points, weights = np.empty((dataset.rows, dataset.dim)), np.empty(dataset.rows)
    for position in range(count):
        block = _block(database, dataset, position)
        points[position::count] = block[:, columns]
        weights[position::count] = _weights(dataset, block)
    return Measure.of(points, weights)


def _count_blocks(database: Database, dataset: Dataset) -> int:
    with database.read() as session:
        get(session, dataset.id)  # It may have been deleted since.
        of_dataset = select(func.count()).where(DatasetBlock.dataset_id == dataset.id)
        return session.execute(of_dataset).scalar_one()


def _block(database: Database, dataset: Dataset, position: int) -> Array:
    with database.read() as session:  # One at a time, so that writers never wait long.
        get(session, dataset.id)
        data = session.get_one(DatasetBlock, (dataset.id, position)).data
    return np.frombuffer(data, "<f8").reshape(-1, _width(dataset))


def _width(dataset: Dataset) -> int:
    return dataset.dim + (dataset.weights is not None) + (dataset.labels is not None)


def _weights(dataset: Dataset, block: Array) -> Array:
    return np.ones(len(block)) if dataset.weights is None else block[:, dataset.dim]
