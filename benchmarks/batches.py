"""Real batches whose cells have known types, and how well a correction lines those types up."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from benchmarks.planted import DATA
from semidual.core.arrays import Array
from semidual.core.measure.distances import sliced_w2_squared
from semidual.core.measure.measure import Measure

MOST_CELLS = 4000
NEIGHBOURS = 15
FEWEST_OF_A_TYPE = 10
CD8, CD4 = [f"type{k}" for k in range(1, 6)], [f"type{k}" for k in range(6, 11)]


class Cells(NamedTuple):
    points: Array
    types: np.ndarray

    def without(self, types: list[str]) -> "Cells":
        return self.rows(~np.isin(self.types, types))

    def rows(self, rows: np.ndarray | slice) -> "Cells":
        return Cells(self.points[rows], self.types[rows])

    def shuffled(self) -> "Cells":
        return self.rows(np.random.default_rng(0).permutation(len(self.types)))


@dataclass(frozen=True)
class Case:
    name: str
    batch: Cells
    reference: Cells

    def moved(self, batch: Array, reference: Array) -> "Case":
        return replace(
            self,
            batch=Cells(batch, self.batch.types),
            reference=Cells(reference, self.reference.types),
        )

    @property
    def shared(self) -> np.ndarray:
        """Which of the batch's cells have a type that the reference has too."""
        return np.isin(self.batch.types, self.reference.types)

    def gap(self) -> float:
        """The sliced W₂² within each type, averaged by the batch's shares."""
        total = 0.0
        for kind in np.unique(self.batch.types):
            x, y = (cells.points[cells.types == kind] for cells in (self.batch, self.reference))
            if min(len(x), len(y)) >= FEWEST_OF_A_TYPE:
                total += len(x) * sliced_w2_squared(Measure.of(x), Measure.of(y), 64)
        return total / self.shared.sum()

    def vote(self) -> float:
        """How often most of a cell's nearest reference cells have its own type."""
        cells, kinds = self.batch.rows(self.shared), np.unique(self.reference.types)
        nearest = KDTree(self.reference.points).query(cells.points, NEIGHBOURS)[1]
        counts = (self.reference.types[nearest][..., None] == kinds).sum(axis=1)
        return float(np.mean(kinds[counts.argmax(axis=1)] == cells.types))

    def distance_kept(self, before: "Case") -> float | None:
        """How far the types of one side only lie from the batch's shared types, as a share of how
        far they lay from those of their own side."""
        both = np.intersect1d(self.batch.types, self.reference.types)
        sides = [(self.batch, before.batch), (self.reference, before.reference)]
        now = sum(_apartness(cells, self.batch, both) for cells, _ in sides)
        then = sum(_apartness(cells, cells, both) for _, cells in sides)
        lonely = sum(len(cells.without(list(both)).types) for cells, _ in sides)
        return now / then if lonely >= FEWEST_OF_A_TYPE else None


def _apartness(cells: Cells, others: Cells, shared: np.ndarray) -> float:
    """The sum over unshared cells of the distance from their type to the nearest shared one."""
    centres = KDTree([others.points[others.types == kind].mean(axis=0) for kind in shared])
    types = (cells.points[cells.types == kind] for kind in np.setdiff1d(cells.types, shared))
    return sum(len(points) * centres.query(points.mean(axis=0))[0] for points in types)


def _cells(frame: pl.DataFrame) -> Cells:
    return Cells(frame.drop("type").to_numpy(), frame["type"].to_numpy().astype(str)).shuffled()


def lab(name: str) -> Cells:
    return _cells(pl.read_csv(DATA / "real" / "labs" / f"{name.lower()}.csv"))


def labs(*pairs: tuple[str, str]) -> Iterator[Case]:
    for names in pairs:
        yield Case(" → ".join(names), *(lab(name).rows(slice(MOST_CELLS)) for name in names))


def with_types_removed(case: Case) -> Iterator[Case]:
    for label, types in [("CD8", CD8), ("CD4", CD4), ("naive", ["type2", "type7"])]:
        name = f"{case.name}, no {label} in the"
        yield Case(f"{name} reference", case.batch, case.reference.without(types))
        yield Case(f"{name} batch", case.batch.without(types), case.reference)


def cell_lines() -> Iterator[Case]:
    frame = pl.read_csv(DATA / "real" / "cells" / "cell_lines.csv")
    for pure in ("jurkat", "t293"):
        for names in [(pure, "half"), ("half", pure)]:
            parts = (frame.filter(batch=name).drop("batch") for name in names)
            yield Case(" → ".join(names), *map(_cells, parts))


def held_out() -> Iterator[Case]:
    """No setting was chosen on these: mass cytometry from two days, and two more labs."""

    def day(number: int) -> Cells:
        stem = DATA / "cytometry" / "mass" / f"Person1Day{number}_baseline"
        points, types = np.loadtxt(f"{stem}.csv", delimiter=","), np.loadtxt(f"{stem}_label.csv")
        return Cells(np.arcsinh(points / 5), types.astype(str))

    def flow(name: str) -> Cells:
        values, types = (
            pl.read_csv(DATA / "cytometry" / "flow" / f"{name}_1_{kind}.csv")[:, 1:]
            for kind in ("values", "clust")
        )
        return _cells(values.with_columns(type=types[:, 0])).rows(slice(MOST_CELLS))

    yield Case("mass, day 1 → 2", day(1), day(2))
    yield Case("mass, day 2 → 1", day(2), day(1))
    yield Case("flow, W2 → FTV", flow("W2"), flow("FTV"))
    yield Case("flow, FTV → W2", flow("FTV"), flow("W2"))


TUNING_LABS = [("Yale", "Stanford"), ("NHLBI", "Stanford")]
OTHER_LABS = [("Stanford", "Yale"), ("Stanford", "NHLBI"), ("Yale", "NHLBI"), ("NHLBI", "Yale")]
