"""The problems that every method is run on, and the draws that they share."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from benchmarks.families import FAMILIES
from semidual.core.arrays import Array
from semidual.core.problems.mix3to10 import mix3to10
from semidual.core.problems.pairs import Pair

WEIGHTS = Path(folder) if (folder := os.environ.get("SEMIDUAL_BENCHMARK_DIR")) else None


@dataclass(frozen=True)
class Cell:
    family: str
    dim: int
    n: int
    reverse: bool = False

    def __str__(self) -> str:
        return f"{self.family}{' reversed' * self.reverse}, D {self.dim}, N {self.n:,}"

    @cached_property
    def pair(self) -> Pair:
        published = self.family == "mix3to10"
        pair = mix3to10(self.dim, WEIGHTS) if published else FAMILIES[self.family](self.dim)
        return pair.reversed() if self.reverse else pair

    @cached_property
    def test_set(self) -> tuple[Array, Array]:
        return self.pair.test_set()

    def draw(self, seed: int) -> tuple[Array, Array]:
        return self.pair.sample(self.n, self.n, np.random.default_rng(1000 + seed))


PUBLISHED = [
    Cell("mix3to10", dim, n)
    for dim, n in [
        (2, 100),
        (2, 1000),
        (2, 10_000),
        (4, 10_000),
        (16, 1000),
        (16, 10_000),
        (64, 10_000),
    ]
]
UNSEEN = [
    Cell(family, dim, 4000, reverse)
    for family, dim in [("heavy_tails", 4), ("skewed", 8), ("box", 16), ("units", 32)]
    for reverse in (False, True)
]
