"""The tables. Times are seconds since the epoch, on the database's own clock."""

import uuid
from typing import Any, ClassVar, Literal

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, MetaData, String
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column
from sqlalchemy.sql.functions import FunctionElement

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ACTIVE = ("queued", "running")


class Now(FunctionElement[float]):
    """The database's time, so that leases do not depend on the workers' clocks."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400)"


@compiles(Now, "postgresql")
def _postgres_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


def new_id() -> str:
    return uuid.uuid4().hex[:16]


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        float: Double,
        Status: String,
        dict[str, Any]: JSON(none_as_null=True),
        list[Any]: JSON(none_as_null=True),
    }


def _owner(column: str, **options: Any) -> Mapped[str]:
    return mapped_column(ForeignKey(column, ondelete="CASCADE"), **options)


class Dataset(Base):
    __tablename__ = "datasets"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    created_at: Mapped[float] = mapped_column(default=Now(), index=True)
    name: Mapped[str | None]
    rows: Mapped[int]
    dim: Mapped[int]
    columns: Mapped[list[Any] | None]
    ignored_columns: Mapped[list[Any]]
    ignored_reasons: Mapped[dict[str, Any] | None]
    dropped_rows: Mapped[int]
    weights: Mapped[str | None]  # The column that they came from.
    copies: Mapped[int] = mapped_column(server_default="0")  # Rows that only repeat another.
    labels: Mapped[str | None]  # The column that they came from.
    label_names: Mapped[list[Any] | None] = mapped_column(deferred=True)


class DatasetBlock(Base):
    """Block k of K holds rows k, k + K, … as little-endian doubles, so each is a fair sample.

    If the dataset has weights, each row's own follows its coordinates. If it has labels, each row
    ends with its label's place in `label_names`.
    """

    __tablename__ = "dataset_blocks"

    dataset_id: Mapped[str] = _owner("datasets.id", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class Experiment(Base):
    """Its status is not stored, since it follows from its runs.

    A correction's target is its reference, and each of its runs names a batch.
    """

    __tablename__ = "experiments"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    created_at: Mapped[float] = mapped_column(default=Now(), index=True)
    served_at: Mapped[float] = mapped_column(default=0)
    spec: Mapped[dict[str, Any]]
    source_id: Mapped[str | None] = mapped_column(ForeignKey("datasets.id"), index=True)
    target_id: Mapped[str | None] = mapped_column(ForeignKey("datasets.id"), index=True)
    # The two halves of its ground truth.
    points_id: Mapped[str | None] = mapped_column(ForeignKey("datasets.id"), index=True)
    mapped_id: Mapped[str | None] = mapped_column(ForeignKey("datasets.id"), index=True)
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)


class Run(Base):
    __tablename__ = "runs"
    __table_args__ = (Index("ix_runs_queue", "status", "experiment_id", "position"),)

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    experiment_id: Mapped[str] = _owner("experiments.id", index=True)
    position: Mapped[int]

    seed: Mapped[int] = mapped_column(BigInteger)
    n: Mapped[int | None]
    m: Mapped[int | None]
    potential_width: Mapped[int | None]
    map_width: Mapped[int | None]
    reference: Mapped[bool]
    batch: Mapped[str | None] = mapped_column(ForeignKey("datasets.id"), index=True)
    solver: Mapped[str | None]
    steps: Mapped[float]  # As planned. It weighs the run when the time left is estimated.

    status: Mapped[Status] = mapped_column(default="queued")
    attempts: Mapped[int] = mapped_column(default=0)
    lease: Mapped[str | None]  # New for every claim, and checked by every write of a worker.
    heartbeat_at: Mapped[float | None]
    progress: Mapped[float] = mapped_column(default=0)
    compiling: Mapped[bool | None]  # Whether it is waiting for its step to be compiled.
    seconds: Mapped[float] = mapped_column(default=0)
    failure: Mapped[str | None]

    map_id: Mapped[str | None] = mapped_column(unique=True)
    estimator: Mapped[str | None]
    measurements: Mapped[dict[str, Any] | None]


class FilePart(Base):
    """See `files`."""

    __tablename__ = "file_parts"

    run_id: Mapped[str] = _owner("runs.id", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class StoredMap(Base):
    __tablename__ = "maps"

    id: Mapped[str] = mapped_column(primary_key=True)
    run_id: Mapped[str] = _owner("runs.id", unique=True)
    info: Mapped[dict[str, Any]]
    curve: Mapped[list[Any]] = mapped_column(deferred=True)


class Worker(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    seen_at: Mapped[float]
    device: Mapped[str | None]
    plugins: Mapped[list[Any] | None]  # Those that its environment has.
