"""The solver beside its peers, on the same draws and one core: python -m benchmarks.solver

Peers' results are kept by draw in peers.json: delete it to measure them on your machine.
The solver's are cached for as long as its code is unchanged.
Start it twice to use two cores: each process takes what the other has not begun, and leaves
those draws out of its tables. A third call then prints them whole.
"""

import argparse
import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean

import torch

from benchmarks import methods
from benchmarks.cache import OURS, PEERS, cached
from benchmarks.cells import PUBLISHED, UNSEEN, Cell
from benchmarks.markdown import print_table
from semidual import core

PEER_DRAWS = 3
QUICK = [cell for cell in PUBLISHED if cell.dim in (2, 16)]
AMOS = {2: 0.03, 4: 0.22, 8: 0.61, 16: 0.77, 32: 1.97}
ENOT = {2: 0.02, 4: 0.03, 8: 0.14, 16: 0.24, 32: 0.67}

_CORE = Path(core.__file__).parent
_PARTS = ("measure", "solver", "maps", "estimators", "fitting")
_SOURCE = b"".join(p.read_bytes() for part in _PARTS for p in sorted(_CORE.glob(f"{part}/*.py")))
VERSION = hashlib.sha256(_SOURCE).hexdigest()[:8]


def results(name: str, method: Callable | None, cell: Cell, draws: int) -> list[list[float]]:
    path = PEERS if name in methods.PEERS else OURS
    found = (
        cached(f"{name} | {cell} | {draw}", method and partial(method, cell, draw), path)
        for draw in range(draws)
    )
    return [result for result in found if result]


def mean(found: list[list[float]], index: int = 0) -> float | None:
    return fmean(result[index] for result in found) if found else None


def compare(cells: list[Cell], draws: int, run_peers: bool, device: str) -> None:
    rows = []
    for cell in cells:
        ours = results(f"{device} {VERSION}", partial(methods.semidual, device=device), cell, draws)
        peers = {
            name: results(name, method if run_peers else None, cell, min(draws, PEER_DRAWS))
            for name, method in methods.PEERS.items()
        }
        ratios = [
            mean(ours[: len(found)]) / mean(found) for found in peers.values() if found and ours
        ]
        figures = [mean(found) for found in peers.values()]
        rows.append(
            [cell, *figures, mean(ours), len(ours), max(ratios, default=None), mean(ours, 1)]
        )
    print_table(
        ["Pair", *methods.PEERS, "Semidual", "Its draws", "Ratio to the best peer", "Seconds"], rows
    )


def long(run_peers: bool) -> None:
    """In many dimensions, ENOT is far from done after 150 s."""
    rows = []
    for cell in (cell for cell in PUBLISHED if cell.dim >= 16 and cell.n == 10_000):
        measure = partial(methods.enot, cell, 0, seconds=900) if run_peers else None
        theirs = cached(f"ENOT after 900 s | {cell} | 0", measure, PEERS)
        ours = results(f"cpu {VERSION}", methods.semidual, cell, 1)
        rows.append([cell, theirs and theirs[0], mean(ours), mean(ours, 1)])
    print_table(["Pair", "ENOT after 900 s", "Semidual", "Seconds"], rows)


def accurate() -> None:
    rows = []
    for dim in AMOS:
        found = results(f"accurate {VERSION}", methods.accurate, Cell("mix3to10", dim, 0), 1)
        rows.append([dim, mean(found), mean(found, 1), AMOS[dim], ENOT[dim]])
    print_table(["D", "accurate", "Seconds", "Amos, published", "ENOT, published"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "tables",
        nargs="*",
        default=["published", "unseen", "long", "accurate", "paper"],
        help="Or `quick`, the subset for tuning.",
    )
    parser.add_argument("--cached-peers", action="store_true", help="Run no peer that is missing.")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    device, run_peers = arguments.device, not arguments.cached_peers
    tables = {
        "quick": lambda: compare(QUICK, 3, False, device),
        "published": lambda: compare(PUBLISHED, 5, run_peers, device),
        "unseen": lambda: compare(UNSEEN, 3, run_peers, device),
        "long": lambda: long(run_peers),
        "accurate": accurate,
        "paper": lambda: print(
            f"The paper's recipe, extrapolated: {methods.paper_hours(PUBLISHED[1]):.1f} h"
        ),
    }
    for name in arguments.tables:
        tables[name]()


if __name__ == "__main__":
    main()
