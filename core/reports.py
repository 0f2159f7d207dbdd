"""What is known about a map. It is stored in the map's file, and served as it is."""

from typing import Any, Literal, TypedDict

from pydantic import BaseModel, ConfigDict, with_config

from semidual.core.choices import Cost, EstimatorName, Side, Status, Transform


class Report(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class ColumnQuality(Report):
    """Distances are the earth mover's, in the target column's standard deviations."""

    name: str
    status_before: Status
    status_after: Status
    distance_before: float
    distance_after: float
    tied: bool = False
    """Equal values would have to part to match the target, and no other column parts them."""


class Outlier(Report):
    """A cell so far out that the map learned from the nearest ordinary value instead."""

    side: Side
    row: int
    """From 1, among the rows that were used."""
    column: str
    value: float


class Quality(Report):
    """Measured on rows used for neither training nor selection.

    Distances are sliced W₂² to the target, in the units of the map's cost.
    """

    verdict: str
    status_before: Status | None = None
    """The source against the target, on all rows. `matches` rules out a shift of 0.4 standard
    deviations in any column, and a classifier that is right 60% of the time."""
    status_after: Status | None = None
    """The moved test rows against the target."""
    classifier_before: float | None = None
    classifier_after: float | None = None
    """How often a classifier tells moved rows from target rows. Guessing gives 0.5."""
    columns: list[ColumnQuality] | None = None
    outliers: list[Outlier] | None = None
    rows: int
    distance_before: float
    distance_after: float
    baselines: dict[str, float]
    """The distance after the mean shift, the linear map and quantile mapping."""
    noise: float
    """The distance between two samples of the target itself: what a perfect map would score."""
    round_trip_error: float
    """The mean squared distance from x to inverse(forward(x)), over the source's variance."""


class Diagnostics(Report):
    """Theorem A.2: error ≤ bound = (4 / beta)(inner_gap + outer_gap)."""

    scope: str = "These describe the minimax game's own map, before it is blended or finished."
    direction: Literal["forward", "inverse"]
    """The direction that the amortised conjugate serves, and that these figures describe."""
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
    game_share: float
    """The game's share in the blend with the closed form, from 0 to 1."""
    bend: float
    """The share of the moved rows' variance that is no affine function of the source's."""
    rounds: list[RoundRecord]
    potential_on: Side
    steps: int


class Population(Report):
    """Rows of one sample that have no counterpart in the other."""

    side: Side
    """`source` is the batch, and `target` the reference."""
    share: float
    description: str
    """The columns that set it apart, such as "high CD4, low CD8"."""


class Correction(Report):
    """How well a batch mixes with its reference, in the populations that they share.

    Mixing is twice the rate at which a classifier mistakes a held-out row for one of the other
    sample. It runs from 0, for clouds that lie apart, to 1 for two samples of one batch.
    """

    summary: str
    mixing_before: float
    mixing_after: float
    unmatched: list[Population]


class MapInfo(Report):
    dim: int
    columns: list[str] | None
    estimator: EstimatorName
    """What supplies most of the non-linear movement, or else which affine map this is."""
    is_gradient: bool | None = None
    """Whether the whole is the gradient of a convex function, as an optimal map is. Steps that
    follow one another are not, though each is."""
    cost: Cost
    transform: Transform = "none"
    cofactor: float | None = None
    """`asinh` is of x / cofactor."""
    keep_shares: bool = False
    """Both samples were weighted to the same shares, for learning and for `quality` alike."""
    w2_squared: float
    """The mean squared distance moved, with no ½, in the units of the map's cost."""
    quality: Quality
    correction: Correction | None = None
    diagnostics: Diagnostics | None
    training: TrainingRecord
