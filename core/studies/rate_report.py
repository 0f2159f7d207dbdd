"""The shape of a rate, as the API serves it."""

from typing import Any, Literal

from pydantic import Field

from semidual.core.choices import EstimatorName
from semidual.core.reports import MapInfo, Report
from semidual.core.studies.lines import Interval

THEORY = -0.5
Axis = Literal["n", "m"]
ErrorSource = Literal["ground_truth", "estimated"]


class Reference(Report):
    """The map, trained on all rows, that stands in for the truth."""

    map_id: str | None
    estimator: EstimatorName
    n: int
    m: int
    blind: bool = False
    """It still differs from the target. That bias is unseen, so the errors are lower bounds."""
    error: float = 0
    """Its own error, as estimated. Every point includes it."""

    @staticmethod
    def of(map_id: str | None, info: MapInfo) -> Reference:
        """Maps of earlier releases have no status, and are believed if they have networks."""
        n, m = info.training["rows"] or (0, 0)
        status = info.quality.status_after
        blind = status == "differs" if status else info.diagnostics is None
        return Reference(map_id=map_id, estimator=info.estimator, n=n, m=m, blind=blind)


class BaselinePoint(Report):
    n: int
    m: int
    error: float
    l2_uvp: float


class Point(BaselinePoint):
    error_std: float | None
    error_range: tuple[float, float | None] | None = None
    """If the error is estimated, where the true one lies. A blind reference leaves it no top."""
    errors: list[float]
    seeds: int
    all_rows: bool = False
    """Every seed got the same draw, as this size takes all of both datasets."""
    map_ids: list[str]
    """Only the solvers that play the game leave maps."""


class Slope(Report):
    slope: float | None = None
    intercept: float | None = None
    slope_ci: Interval | None = None
    r_squared: float | None = None
    versus_theory: Literal["steeper", "indistinguishable", "shallower"] | None = None
    """Null without an interval, or with one so wide that it would agree with anything."""
    floor: bool = False
    """The curve has flattened, so the line says nothing about larger samples."""
    band: list[tuple[float, float, float]] = Field(default_factory=list)
    """The line's 95% band, as (size, low error, high error)."""


class Complexity(Slope):
    """A lower estimate, since it comes from optimisation."""

    points: list[dict[str, float]]


class Rate(Slope):
    solver: str | None = None
    complete: bool
    missing: list[dict[str, Any]]
    """The runs that failed or were cancelled."""
    error_source: ErrorSource
    theoretical_slope: float = THEORY
    axis: Axis = "n"
    """The size that `slope` is against."""
    slope_n: Slope | None = None
    """Against N, with M fixed."""
    slope_m: Slope | None = None
    """Against M, with N fixed."""
    points: list[Point]
    baselines: dict[str, list[BaselinePoint]]
    rademacher: dict[str, Complexity] | None = None
    """Lower estimates of R(H) against N, and of R(F) against M."""
    reference: Reference | None = None
    samples_needed: int | None = None
    samples_needed_ci: tuple[int, int | None] | None = None
    summary: str = ""
