"""Estimated against true error, on pairs sent as plain samples: python -m benchmarks.calibration

It needs a running service.
"""

import warnings

import numpy as np

import semidual
from benchmarks.cells import Cell
from benchmarks.markdown import print_table

CELLS = [
    Cell("mix3to10", 2, 6000),
    Cell("mix3to10", 16, 6000),
    Cell("heavy_tails", 4, 6000),
    Cell("skewed", 8, 6000, reverse=True),
    Cell("box", 16, 6000),
    Cell("skewed", 3, 6000),
    Cell("heavy_tails", 10, 6000, reverse=True),
]


def calibrate(client: semidual.Client, cell: Cell) -> list[object]:
    source, target = (client.upload(cloud)["id"] for cloud in cell.draw(0))
    spec = {"kind": "estimation", "problem": {"source": source, "target": target}}
    rate = client.rate(client.wait(client.submit(spec)["id"])["id"])
    x, truth = cell.test_set
    sizes, estimated, true = [], [], []
    for point in rate["points"]:
        sizes.append(point["n"])
        estimated.append(point["error"])
        true.append(
            np.mean(
                [np.square(client.transport(id_, x) - truth).sum(1) for id_ in point["map_ids"]]
            )
        )
    ratios = ", ".join(f"{ratio:.2f}" for ratio in np.divide(estimated, true))
    slope = np.polyfit(np.log(sizes), np.log(true), 1)[0]
    return [cell, rate["reference"]["estimator"], ratios, rate["slope"], slope]


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*far outside")
    header = ["Pair", "Reference", "Estimated ÷ true, by rising N", "Estimated slope", "True slope"]
    print_table(header, (calibrate(semidual.Client(), cell) for cell in CELLS))
