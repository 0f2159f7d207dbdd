"""Uploaded samples."""

import math
from collections.abc import Sequence

import numpy as np
from sqlalchemy import func, insert, or_, select
from sqlalchemy.orm import Session

from semidual.core.arrays import Array
from semidual.core.errors import Conflict
from semidual.core.measure.measure import Measure
from semidual.core.store.database import Database, find
from semidual.core.store.models import Dataset, DatasetBlock, Experiment
from semidual.core.tables.features import Features, align, check_transformable

BLOCK_BYTES = 2**23


def add(
    session: Session,
    name: str | None,
    features: Features,
    copies: int = 0,
    weights: str | None = None,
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
    )
    session.add(dataset)
    session.flush()
    count = math.ceil(points.nbytes / BLOCK_BYTES)
    for position in range(count):
        block = points[position::count]
        if features.weights is not None:
            block = np.column_stack([block, features.weights[position::count]])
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
    uses = or_(Experiment.source_id == id_, Experiment.target_id == id_)
    if user := session.scalar(select(Experiment.id).where(uses).limit(1)):
        raise Conflict(f"Experiment {user} uses this dataset. Delete the experiment first.")
    session.delete(dataset)


def load_pair(
    database: Database, source_id: str, target_id: str, sample: bool = False
) -> tuple[Measure, Measure, list[str] | None]:
    """Both clouds with their columns lined up, and the names. A `sample` is one block of each."""
    with database.read() as session:
        source, target = get(session, source_id), get(session, target_id)
    order = align(source.columns, target.columns, (source.dim, target.dim))
    return (
        _load(database, source, list(range(source.dim)), sample),
        _load(database, target, order, sample),
        source.columns or target.columns,
    )


def check_log1p(database: Database, id_: str, side: str) -> None:
    """Refuses a dataset that has a value outside that transform's domain."""
    with database.read() as session:
        dataset = session.get(Dataset, id_)
    if dataset:
        points = _load(database, dataset, list(range(dataset.dim)), sample=False).points
        check_transformable(points, "log1p", dataset.columns, f"the {side}")


def _load(database: Database, dataset: Dataset, columns: list[int], sample: bool) -> Measure:
    def block(position: int) -> tuple[Array, Array]:
        with database.read() as session:  # One at a time, so that writers never wait long.
            get(session, dataset.id)  # It may have been deleted since.
            data = session.get_one(DatasetBlock, (dataset.id, position)).data
        if dataset.weights is None:
            rows = np.frombuffer(data, "<f8").reshape(-1, dataset.dim)
            return rows[:, columns], np.ones(len(rows))
        rows = np.frombuffer(data, "<f8").reshape(-1, dataset.dim + 1)
        return rows[:, columns], rows[:, -1]

    if sample:
        return Measure.of(*block(0))
    with database.read() as session:
        count = session.execute(
            select(func.count()).where(DatasetBlock.dataset_id == dataset.id)
        ).scalar_one()
    points, weights = np.empty((dataset.rows, dataset.dim)), np.empty(dataset.rows)
    for position in range(count):
        points[position::count], weights[position::count] = block(position)
    return Measure.of(points, weights)
