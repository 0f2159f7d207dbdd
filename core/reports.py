"""What is known about a map. It is stored in the map's file, and served as it is."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, with_config
from typing_extensions import TypedDict  # Pydantic cannot read typing's before Python 3.12.

from semidual.core.choices import Cost, EstimatorName, Side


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


# Maps from earlier releases lack some keys and have others, which are kept.
@with_config(extra="allow", use_attribute_docstrings=True)
class RoundRecord(TypedDict, total=False):
    """One round of the search. Its scores are from the validation rows."""

    potential_on: Side
    sparsity: float
    potential_lr: float
    steps: int
    rows: Literal["training", "everything"]
    diverged: bool
    semi_dual: float
    """Less the affine map's, so below zero is better."""
    distance: float
    """Over the affine map's, so below one is better."""
    inner_gap: float
    round_trip: float


@with_config(extra="allow", use_attribute_docstrings=True)
class TrainingRecord(TypedDict, total=False):
    """The rows and settings that the solver had, what it chose, and why."""

    rows: tuple[int, int] | None
    """Of the source and the target, with copies counted once. Null for fresh samples."""
    effective_rows: tuple[float, float] | None
    """Kish's effective sizes, which unequal weights make smaller."""
    seed: int
    settings: dict[str, Any]
    """A spec's `solver`, with nothing left open. With the seed, it gives this map again."""
    reason: str
    rounds: list[RoundRecord]
    potential_on: Side
    steps: int


class MapInfo(Report):
    dim: int
    columns: list[str] | None
    estimator: EstimatorName
    cost: Cost
    keep_shares: bool = False
    """The target was reweighted to the source's shares, for training and for `quality` alike."""
    w2_squared: float
    """The mean squared distance moved, with no ½, in the units of the map's cost."""
    quality: Quality
    diagnostics: Diagnostics | None
    training: TrainingRecord


class Measurements(TypedDict):
    """What a study keeps of one run. Errors are mean squared distances to the true images."""

    error: float
    variance: float
    baselines: dict[str, float]
    rademacher: dict[str, float] | None
