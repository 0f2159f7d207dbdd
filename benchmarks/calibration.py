"""Estimated against true error, on pairs sent as plain samples: python -m benchmarks.calibration

It needs a running service. The estimate's constants were chosen on other draws than these.
"""

import warnings

import numpy as np

import semidual
from benchmarks.cells import Cell
from benchmarks.markdown import print_table

SEED, SEEDS = 1, 2
CELLS = [
    Cell("mix3to10", 2, 6000),
    Cell("mix3to10", 16, 6000),
    Cell("heavy_tails", 4, 6000),
    Cell("skewed", 8, 6000, reverse=True),
    Cell("box", 16, 6000),
    Cell("skewed", 3, 6000),
    Cell("heavy_tails", 10, 6000, reverse=True),
    Cell("mix3to10", 32, 2000),
    Cell("mix3to10", 8, 800),
    Cell("skewed", 8, 800),
    Cell("units", 32, 1000),
    Cell("box", 16, 400),
]
HEADER = ["Pair", "Reference", "Estimated ÷ true, by rising N", "In range", "Last range ÷ true"]
HEADER += ["Estimated slope", "True slope"]


def calibrate(client: semidual.Client, cell: Cell) -> list[object]:
    rate = client.rate(client.study(*cell.draw(SEED), seeds=SEEDS)["experiment_id"])
    points, reference = rate["points"], rate["reference"]
    true = np.array([true_error(client, cell, point["map_ids"]) for point in points])
    ratios = np.array([point["error"] for point in points]) / true
    ranges = [point["error_range"] for point in points]
    low, high = np.array([(low, high or np.inf) for low, high in ranges]).T / true
    return [
        cell,
        reference["estimator"] + ", blind" * reference["blind"],
        ", ".join(f"{ratio:.2f}" for ratio in ratios),
        f"{np.sum((low <= 1) & (high >= 1))} of {len(points)}",
        f"{low[-1]:.2f} to {high[-1]:.2f}",
        rate["slope"],
        np.polyfit(np.log([point["n"] for point in points]), np.log(true), 1)[0],
    ]


def true_error(client: semidual.Client, cell: Cell, map_ids: list[str]) -> float:
    x, truth = cell.test_set
    return float(np.mean([np.square(client.transport(id_, x) - truth).sum(1) for id_ in map_ids]))


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*far outside")
    print_table(HEADER, (calibrate(semidual.Client(), cell) for cell in CELLS))
