"""Checks and times the solver on a GPU: PYTHONPATH=src python -m benchmarks.gpu

It needs only torch, numpy and safetensors, and SEMIDUAL_BENCHMARK_DIR. Seconds are wall time.
"""

import argparse
import time

import numpy as np
import torch

from benchmarks.cells import Cell
from benchmarks.markdown import print_table
from semidual.core.estimators.neural import Neural
from semidual.core.fitting.composite import Composite
from semidual.core.measure.split import Sample
from semidual.core.solver.settings import PRESETS
from semidual.core.solver.trainer import Job
from tests.device_checks import CHECKS, moved

FITS = [Cell("mix3to10", dim, n) for dim, n in [(2, 1000), (2, 10_000), (16, 10_000), (64, 10_000)]]
FRESH = 0  # For a cell's number of rows.


def fit(cell: Cell, preset: str, job: Job) -> tuple[float, float]:
    """L2-UVP and seconds."""
    if cell.n == FRESH:
        rng = np.random.default_rng(0)
        samples = [Sample.drawn(sampler, rng) for sampler in (cell.pair.source, cell.pair.target)]
    else:
        samples = [Sample.independent(points) for points in cell.draw(0)]
    (points, images), start = cell.test_set, time.perf_counter()
    transport = Composite(Neural(PRESETS[preset], 0, job))(*samples)
    seconds = time.perf_counter() - start
    error = np.square(transport(points) - images).mean(axis=0).sum() / images.var(axis=0).sum()
    return 100 * float(error), seconds


def checks(device: str) -> None:
    for check in CHECKS:
        check(device)
        print("Passed:", check.__name__.replace("_", " "), flush=True)


def fits(device: str) -> None:
    def row(cell: Cell) -> list[object]:
        error_on_cpu, on_cpu = fit(cell, "default", Job())
        _, plain = fit(cell, "default", Job(device))
        error, replayed = fit(cell, "default", Job(device, replay=True))
        return [cell, on_cpu, plain, replayed, plain / replayed, error_on_cpu, error]

    header = ["Pair", "One core, s", "Plain loop, s", "Graph, s", "Gain", "L2-UVP, CPU", "GPU"]
    print_table(header, map(row, FITS))


def presets(device: str) -> None:
    runs = [("accurate", Cell("mix3to10", 8, FRESH)), ("paper", Cell("mix3to10", 2, 10_000))]
    rows = ([preset, cell, *fit(cell, preset, Job(device, replay=True))] for preset, cell in runs)
    print_table(["Preset", "Pair", "L2-UVP", "Seconds"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (checks, fits, presets)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--device", default="cuda")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    print(torch.cuda.get_device_name(arguments.device), "with torch", torch.__version__)
    moved(arguments.device)  # CUDA's libraries load on first use.
    for name in arguments.parts:
        parts[name](arguments.device)


if __name__ == "__main__":
    main()
