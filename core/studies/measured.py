"""A study's finished runs, as its reports read them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Measured:
    n: int
    m: int
    map_id: str | None
    error: float
    variance: float
    baselines: dict[str, float]
    rademacher: dict[str, float] | None
    seconds: float = 0
    seed: int = 0
    standard_error: float = 0  # Of the error, as a mean over so many test rows.
    all_rows: bool = False  # Of both tables, so that every seed got the same draw.

    @property
    def draw(self) -> tuple[int, int, int]:
        """Runs that agree in this learned from the same rows."""
        return self.n, self.m, self.seed

    def l2_uvp(self, error: float) -> float:
        """An error, as a percentage of the target's variance."""
        return 100 * error / (self.variance or 1)


def by_size(runs: Sequence[Measured]) -> list[list[Measured]]:
    cells = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.draw):
        cells[run.n, run.m].append(run)
    return list(cells.values())
