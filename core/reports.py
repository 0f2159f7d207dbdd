"""What is known about a map. It is stored in the map's file, and served as it is."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from semidual.core.recipe import Cost, Estimator


class Report(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Quality(Report):
    """Measured on rows used for neither training nor selection.

    Distances are sliced W₂² to the target, in the units of the map's cost.
    """

    verdict: str
    rows: int
    distance_before: float
    distance_after: float
    baselines: dict[str, float]
    """The distance after the mean shift and after the linear map."""
    noise: float
    """The distance between two samples of the target itself: what a perfect map would score."""
    round_trip_error: float
    """The mean squared distance from x to inverse(forward(x)), over the source's variance."""


class Diagnostics(Report):
    """Theorem A.2: error ≤ bound = (4 / beta)(inner_gap + outer_gap)."""

    direction: Literal["forward", "inverse"]
    """The direction that the free network serves, and that these figures describe."""
    inner_gap: float
    outer_gap: float | None
    beta: float
    bound: float | None
    error: float | None


class MapInfo(Report):
    dim: int
    columns: list[str] | None
    estimator: Estimator
    cost: Cost
    keep_shares: bool = False
    """The target was reweighted to the source's shares, for training and for `quality` alike."""
    w2_squared: float
    """The mean squared distance moved, with no ½, in the units of the map's cost."""
    quality: Quality
    diagnostics: Diagnostics | None
    training: dict[str, Any]
    """The rows and settings that the solver had, what it chose, and why."""
