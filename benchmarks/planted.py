"""Real clouds with planted maps. Each map is the gradient of a convex function, so it is optimal.

SEMIDUAL_TEST_DATA names the folder of the clouds: see docs/performance.md.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import polars as pl

from semidual.core.arrays import Array
from semidual.core.problems.pairs import softmax

DATA = Path(os.environ.get("SEMIDUAL_TEST_DATA", Path(__file__).parents[2] / "shared"))
TEST_SHARE, MOST_TEST_ROWS = 0.13, 4000

Planted = Callable[[Array], Array]


def _read(pattern: str, columns: slice, header: bool = True) -> Array:
    tables = (pl.read_csv(path, has_header=header) for path in sorted(DATA.glob(pattern)))
    return np.vstack([table[:, columns].cast(pl.Float64).to_numpy() for table in tables])


CLOUDS: dict[str, Callable[[], Array]] = {
    "flow": lambda: _read("cytometry/flow/W2_1_values.csv", slice(1, 8)),
    "mass, raw": lambda: _read("cytometry/mass/*baseline.csv", slice(None), header=False),
    "mass, asinh": lambda: np.arcsinh(cloud("mass, raw") / 5),
    "lab": lambda: _read("real/labs/yale.csv", slice(7)),
    "cell lines": lambda: _read("real/cells/cell_lines.csv", slice(20)),
    "weather": lambda: _read("real/weather/rcm_?.csv", slice(None)),
    "station": lambda: _read("real/weather/vancouver_station.csv", slice(None)),
}


@cache
def cloud(name: str) -> Array:
    return np.random.default_rng(0).permutation(CLOUDS[name]())


def waves(points: Array, rng: np.random.Generator) -> Planted:
    """Each column has a gain and a ripple of its own, and zero stays zero."""
    dim, spreads = points.shape[1], points.std(axis=0)
    gains, depths = rng.lognormal(0, 0.25, dim), rng.uniform(-0.7, 0.7, dim)
    lengths = spreads * rng.uniform(0.5, 1, dim)
    return lambda x: gains * (x + depths * lengths * np.sin(x / lengths))


def leaks(points: Array, rng: np.random.Generator) -> Planted:
    """Waves, and a symmetric leak of rank three between the columns."""
    bent, centre = waves(points, rng), points.mean(axis=0)
    axes = rng.normal(0, 0.5 / np.sqrt(len(centre)), (3, len(centre)))
    return lambda x: bent(x) + (x - centre) @ axes.T @ axes


def regions(points: Array, rng: np.random.Generator) -> Planted:
    """Waves, and a log-sum-exp that draws six regions apart."""
    bent, centre, variance = waves(points, rng), points.mean(axis=0), points.var(axis=0).sum()
    poles = rng.choice(points, 6) - centre

    def planted(x: Array) -> Array:
        nearness = (x - centre) @ poles.T - np.vecdot(poles, poles) / 2
        return 0.75 * bent(x) + 0.35 * softmax(6 * nearness / variance) @ poles

    return planted


def saturation(points: Array, rng: np.random.Generator) -> Planted:
    """Each column levels off beyond a value of its own, and is then shifted."""
    knees = np.abs(points).mean(axis=0) * rng.uniform(0.5, 2, points.shape[1])
    offsets = rng.normal(0, 0.3 * points.std(axis=0))
    return lambda x: 1.5 * knees * np.arcsinh(x / knees) + offsets


def swelling(points: Array, rng: np.random.Generator) -> Planted:
    """The cloud's middle swells: the gradient of |x|² / 4 + r√(r² + |x − c|²)."""
    centre, radius = points.mean(axis=0), np.sqrt(points.var(axis=0).sum())

    def planted(x: Array) -> Array:
        lengths = np.hypot(radius / 2, np.linalg.norm(x - centre, axis=1, keepdims=True))
        return x / 2 + (x - centre) * radius / lengths / 2

    return planted


def creases(points: Array, rng: np.random.Generator) -> Planted:
    """Four folds along random planes: the gradient of |x|² / 2 + Σ max(⟨w, x − c⟩, 0)² / 2."""
    normals = rng.choice(points, 4) - rng.choice(points, 4)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    offsets = np.vecdot(normals, rng.choice(points, 4))
    return lambda x: x + 0.6 * np.maximum(x @ normals.T - offsets, 0) @ normals


MAPS = {kind.__name__: kind for kind in (waves, leaks, regions, saturation, swelling, creases)}


@dataclass(frozen=True)
class PlantedCell:
    """The source, the target and the test rows are disjoint parts of the cloud."""

    cloud: str
    kind: str
    n: int

    def __str__(self) -> str:
        return f"{self.cloud}, {self.kind}, N {self.n:,}"

    @cached_property
    def planted(self) -> Planted:
        return MAPS[self.kind](cloud(self.cloud), np.random.default_rng(list(self.kind.encode())))

    @cached_property
    def test_set(self) -> tuple[Array, Array]:
        points = cloud(self.cloud)
        points = points[: min(int(TEST_SHARE * len(points)), MOST_TEST_ROWS)]
        return points, self.planted(points)

    def draw(self, seed: int) -> tuple[Array, Array]:
        rest = cloud(self.cloud)[len(self.test_set[0]) :]
        x, y = np.random.default_rng(seed).choice(rest, (2, self.n), replace=False)
        return x, self.planted(y)


def _cells(sizes: dict[str, tuple[int, ...]], kinds: list[str]) -> list[PlantedCell]:
    return [PlantedCell(name, kind, n) for name in sizes for kind in kinds for n in sizes[name]]


_TUNING_SIZES = {"flow": (300, 3000), "mass, asinh": (300, 1400), "mass, raw": (300, 1400)}
_OTHER_SIZES = {"lab": (300, 3000), "cell lines": (1000,), "weather": (3000,), "station": (1000,)}
TUNING = _cells(_TUNING_SIZES, ["waves", "leaks", "regions"])
HELD_OUT = [
    *_cells(
        {"flow": (1000, 10_000), "mass, asinh": (1400,)}, ["saturation", "swelling", "creases"]
    ),
    *_cells(_OTHER_SIZES, list(MAPS)),
]
