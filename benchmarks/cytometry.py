"""Batch correction of real cells: python -m benchmarks.cytometry FOLDER

The folder holds `flow` (the HIPC T-cell panel, as in CytOpT) and `mass` (Shaham et al.).
"""

import sys
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

import semidual
from benchmarks.markdown import print_table
from semidual.core.arrays import Array
from semidual.core.estimators.affine import LINEAR
from semidual.core.estimators.quantile import quantile
from semidual.core.measure.distances import sliced_w2_squared
from semidual.core.measure.measure import Measure

Scores = dict[str, dict[str, float]]
METHODS: dict[str, Callable[..., Callable[[Array], Array]]] = {
    "none": lambda x, y, seed: np.asarray,
    "linear": lambda x, y, seed: LINEAR(Measure.of(x), Measure.of(y)),
    "quantile": lambda x, y, seed: quantile(Measure.of(x), Measure.of(y)),
    "semidual": semidual.fit,
    "keep_shares": partial(semidual.fit, keep_shares=True),
}


def compare(
    clouds: list[Array], labels: list[Array], held_out: int, seed: int, methods: Sequence[str]
) -> Scores:
    """On held-out cells: the distance to the target, and whether a moved cell's nearest target
    cell has its type."""
    rng = np.random.default_rng(seed)
    (test_x, x), (test_y, y) = (np.split(rng.permutation(len(c)), [held_out]) for c in clouds)
    training, scores = (clouds[0][x], clouds[1][y]), {}
    for name in methods:
        moved, target = METHODS[name](*training, seed=seed)(clouds[0][test_x]), clouds[1][test_y]
        guessed = labels[1][test_y][KDTree(target).query(moved)[1]]
        scores[name] = {
            "distance": sliced_w2_squared(Measure.of(moved), Measure.of(target)),
            "accuracy": float(np.mean(guessed == labels[0][test_x])),
        }
    return scores


def flow(folder: Path, seed: int, methods: Sequence[str] = tuple(METHODS)) -> Scores:
    def read(kind: str, columns: object) -> list[Array]:
        paths = [folder / "flow" / f"{lab}_1_{kind}.csv" for lab in ("W2", "FTV")]
        return [np.loadtxt(path, delimiter=",", skiprows=1, usecols=columns) for path in paths]

    return compare(read("values", range(1, 8)), read("clust", 1), 10_000, seed, methods)


def mass(
    folder: Path,
    seed: int,
    transform: Callable[[Array], Array],
    methods: Sequence[str] = tuple(METHODS),
) -> Scores:
    stems = [folder / "mass" / f"Person1Day{day}_baseline" for day in (1, 2)]
    clouds = [transform(np.loadtxt(f"{stem}.csv", delimiter=",")) for stem in stems]
    return compare(clouds, [np.loadtxt(f"{stem}_label.csv") for stem in stems], 400, seed, methods)


def main(folder: Path) -> None:
    jobs = {
        "flow": [flow(folder, seed) for seed in range(3)],
        "mass, raw": [mass(folder, seed, np.asarray) for seed in range(5)],
        "mass, log1p": [mass(folder, seed, np.log1p) for seed in range(5)],
    }
    for measure in ("distance", "accuracy"):
        print_table(
            [measure.capitalize(), *METHODS],
            [
                [job, *(np.mean([draw[name][measure] for draw in draws]) for name in METHODS)]
                for job, draws in jobs.items()
            ],
        )


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*far outside")
    main(Path(sys.argv[1]))
