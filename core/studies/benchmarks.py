"""The pair that a spec names."""

from functools import lru_cache
from pathlib import Path

from semidual.core.problems.mix3to10 import mix3to10
from semidual.core.problems.pairs import Pair, clusters, gaussian
from semidual.core.spec.experiment import BenchmarkName


@lru_cache(maxsize=8)
def load_pair(name: BenchmarkName, dim: int, weights: Path | None) -> Pair:
    if name == "mix3to10":
        return mix3to10(dim, weights)
    return {"gaussian": gaussian, "clusters": clusters}[name](dim)
