"""The error for each pair of network widths (§5.2)."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean, stdev
from typing import Any

from semidual.core.reports import Report


class Cell(Report):
    potential_width: int
    map_width: int
    error: float
    error_std: float | None
    l2_uvp: float
    seeds: int
    map_ids: list[str]


def cells(runs: Iterable[tuple[int, int, str, dict[str, Any]]]) -> list[Cell]:
    """From each finished run's two widths, map id and measurements."""
    groups: dict[tuple[int, int], dict[str, Any]] = defaultdict(dict)
    for potential_width, map_width, map_id, measurements in runs:
        groups[potential_width, map_width][map_id] = measurements
    return [
        Cell(
            potential_width=potential_width,
            map_width=map_width,
            error=fmean(errors := [run["error"] for run in group.values()]),
            error_std=stdev(errors) if len(errors) > 1 else None,
            l2_uvp=fmean(100 * run["error"] / run["variance"] for run in group.values()),
            seeds=len(errors),
            map_ids=list(group),
        )
        for (potential_width, map_width), group in sorted(groups.items())
    ]
