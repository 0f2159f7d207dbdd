"""How the error falls with the sample size, from a study's finished runs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from semidual.core.studies.conclusions import add_samples_needed, summary
from semidual.core.studies.estimates import corrected, error_range
from semidual.core.studies.lines import TINY, Line
from semidual.core.studies.measured import Measured, by_size
from semidual.core.studies.rate_report import (
    THEORY,
    Axis,
    BaselinePoint,
    Complexity,
    Point,
    Rate,
    Reference,
    Slope,
)

BASELINE_NAMES = ("constant", "mean_shift", "linear", "quantile")
WIDEST_INTERVAL = 1  # Of a slope. A wider one has room for a flat line or for twice the theory's.


def rate(
    runs: Sequence[Measured],
    reference: Reference | None = None,
    target_error: float | None = None,
    **status: Any,
) -> Rate:
    """With a `reference`, the runs' errors are distances to it. `status` goes into the report."""
    cells = by_size(corrected(runs, reference))
    points = [_point(cell, reference) for cell in cells]

    axis, swept = _main_sweep(points)
    line = _line(swept, axis)
    by_n, by_m = _line(_sweep(points, "n"), "n"), _line(_sweep(points, "m"), "m")
    report = Rate(
        **dict(_slope(line)),
        **status,
        axis=axis,
        slope_n=_slope(by_n) if by_n else None,
        slope_m=_slope(by_m) if by_m else None,
        points=points,
        baselines={
            name: [_mean(cell, [run.baselines[name] for run in cell]) for cell in cells]
            for name in (runs[0].baselines if runs else BASELINE_NAMES)
            if all(name in run.baselines for run in runs)  # An upgrade may have added one.
        },
        rademacher=_complexities(runs),
        reference=reference,
    )
    blind = reference is not None and reference.blind
    if target_error and line and not blind:
        add_samples_needed(report, line, target_error)
    report.summary = summary(report, asked=target_error is not None)
    return report


def _mean(cell: list[Measured], errors: list[float]) -> BaselinePoint:
    error, run = sum(errors) / len(errors), cell[0]
    return BaselinePoint(n=run.n, m=run.m, error=error, l2_uvp=run.l2_uvp(error))


def _point(cell: list[Measured], reference: Reference | None) -> Point:
    errors = [run.error for run in cell]
    return Point(
        **dict(_mean(cell, errors)),
        error_std=float(np.std(errors, ddof=1)) if len(errors) > 1 else None,
        error_range=error_range(cell, reference) if reference else None,
        errors=errors,
        seeds=len(errors),
        all_rows=cell[0].all_rows,
        map_ids=[run.map_id for run in cell if run.map_id],
    )


def _sweep(points: list[Point], axis: Axis) -> list[Point]:
    """The most points that differ in `axis` alone."""
    groups: dict[int, list[Point]] = defaultdict(list)
    for point in points:
        groups[point.m if axis == "n" else point.n].append(point)
    return max(reversed(groups.values()), key=len, default=[])


def _main_sweep(points: list[Point]) -> tuple[Axis, list[Point]]:
    """Sizes that grow together if there are such, or else the longer sweep of one size."""
    by_n, by_m = _sweep(points, "n"), _sweep(points, "m")
    together = points if max(len(by_n), len(by_m)) < 2 else [p for p in points if p.n == p.m]
    if len(together) >= max(len(by_n), len(by_m)):
        return "n", together
    return ("n", by_n) if len(by_n) >= len(by_m) else ("m", by_m)


def _line(points: list[Point], axis: Axis) -> Line | None:
    if len(points) < 2:
        return None
    sizes = [getattr(point, axis) for point in points]
    line = Line.through(sizes, [p.errors for p in points], [p.all_rows for p in points])
    ranges = [point.error_range or (point.error, None) for point in points]
    edges = [(low, high or p.error) for p, (low, high) in zip(points, ranges, strict=True)]
    return replace(line, edges=np.log10(np.add(edges, TINY)))


def _slope(line: Line | None) -> Slope:
    if line is None:
        return Slope()
    slope = Slope(
        slope=line.slope,
        intercept=line.intercept,
        slope_ci=line.slope_interval,
        r_squared=line.r_squared,
        floor=line.has_floor(),
    )
    if slope.slope_ci:
        low, high = slope.slope_ci
        if not low <= THEORY <= high:
            slope.versus_theory = "steeper" if high < THEORY else "shallower"
        elif high - low <= WIDEST_INTERVAL:
            slope.versus_theory = "indistinguishable"
        for x in np.linspace(line.x[0], line.x[-1], 12):
            low, high = 10 ** np.clip(line.interval_at(x) or (), -300, 300)
            slope.band.append((10**x, low, high))
    return slope


def _complexities(runs: Sequence[Measured]) -> dict[str, Complexity] | None:
    if not runs or runs[0].rademacher is None:
        return None
    result = {}
    for name, axis in [("H", "n"), ("F", "m")]:
        values = defaultdict(list)
        for run in sorted(runs, key=lambda run: getattr(run, axis)):
            values[getattr(run, axis)].append(max((run.rademacher or {})[name], 0))
        line = Line.through(list(values), list(values.values())) if len(values) > 1 else None
        points = [{axis: size, "lower_estimate": float(np.mean(v))} for size, v in values.items()]
        result[name] = Complexity(**dict(_slope(line)), points=points)
    return result
