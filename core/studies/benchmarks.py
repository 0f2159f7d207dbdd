"""The pair that a spec names."""

from functools import lru_cache
from pathlib import Path

from semidual.core.problems.mix3to10 import mix3to10
from semidual.core.problems.pairs import Pair, clusters, gaussian
from semidual.core.spec.plugins import PAIRS
from semidual.core.studies import plugins

IN_ANY_DIMENSION = {"gaussian": gaussian, "clusters": clusters}


@lru_cache(maxsize=8)
def load_pair(name: str, dim: int, weights: Path | None) -> Pair:
    if name == "mix3to10":
        return mix3to10(dim, weights)
    if name in IN_ANY_DIMENSION:
        return IN_ANY_DIMENSION[name](dim)
    return plugins.as_pair(plugins.load(PAIRS, name), name, dim)
