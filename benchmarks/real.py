"""Planted maps on real clouds, beside the linear and quantile maps: python -m benchmarks.real

As with benchmarks.solver, results are cached, and a second process shares the work.
"""

import argparse
from statistics import geometric_mean

import torch

from benchmarks import methods
from benchmarks.markdown import print_table
from benchmarks.planted import HELD_OUT, TUNING, PlantedCell
from benchmarks.solver import VERSION, mean, results

DRAWS = 3
SETS = {"tuning": TUNING, "held-out": HELD_OUT}


def row(cell: PlantedCell) -> list | None:
    ours = results(f"fit {VERSION}", methods.fit, cell, DRAWS)
    if len(ours) < DRAWS:
        return None
    linear, quantile = (
        mean([methods.PEERS[name](cell, draw) for draw in range(DRAWS)])
        for name in ("linear", "quantile")
    )
    return [cell, linear, quantile, mean(ours), mean(ours) / min(linear, quantile), mean(ours, 1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(SETS), help=" or ".join(SETS))
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    for name in parser.parse_args().sets:
        rows = [found for cell in SETS[name] if (found := row(cell))]
        print_table(
            [name, "Linear", "Quantile", "Semidual", "Ratio to the better", "Seconds"], rows
        )
        ratios = [found[4] for found in rows]
        print(f"Geometric mean {geometric_mean(ratios):.2f}, worst {max(ratios):.2f}.\n")


if __name__ == "__main__":
    main()
