"""From samples to a finished map with its report. The service and notebooks share this."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

import numpy as np

from semidual.core.arrays import Array, mean_squared_distance
from semidual.core.errors import Diverged
from semidual.core.maps import Map
from semidual.core.recipe import Cost
from semidual.core.reports import MapInfo
from semidual.core.solver.batches import Sampler
from semidual.core.solver.coordinates import Moments
from semidual.core.solver.training import Fit
from semidual.core.solver.transport import Transport
from semidual.core.studies.diagnostics import diagnose
from semidual.core.studies.quality import assess
from semidual.core.studies.shares import Reweighting

TEST_SHARE = 0.1
MOST_TEST_ROWS = 4000

Trainer = Callable[[Array | Sampler, Array | Sampler], Fit]


@dataclass(frozen=True)
class Split:
    """Two clouds in the units of the cost. The `test` rows are only ever measured."""

    training: tuple[Array, Array]
    test: tuple[Array, Array]
    units: Array
    cost: Cost = "euclidean"
    columns: list[str] | None = None
    everything: tuple[Array, Array] | None = None  # What a closed-form map is refitted on.
    samplers: tuple[Sampler, Sampler] | None = None  # Fresh samples, in place of `training`.
    keep_shares: bool = False

    @classmethod
    def of_tables(
        cls, source: Array, target: Array, columns: list[str] | None, cost: Cost, seed: int
    ) -> "Split":
        """Shuffles and scales the two arrays in place, since they may be large."""
        units = np.ones(source.shape[1])
        if cost == "standardized":
            pooled = sum(Moments.of(cloud).covariance.diagonal() for cloud in (source, target)) / 2
            units = np.sqrt(pooled, where=pooled > 0, out=units)
        rng, cuts = np.random.default_rng(seed), []
        for cloud in (source, target):
            rng.shuffle(cloud.view(f"V{cloud.strides[0]}").reshape(-1))  # Whole rows at once.
            cloud /= units
            cuts.append(min(int(TEST_SHARE * len(cloud)), MOST_TEST_ROWS))
        training = source[cuts[0] :], target[cuts[1] :]
        test = source[: cuts[0]], target[: cuts[1]]
        return cls(training, test, units, cost, columns, everything=(source, target))

    def with_source_shares(self) -> "Split":
        """The target, resampled so that its populations are as common as the source's."""
        assert self.everything
        resample, cut = Reweighting(*self.training).resample, len(self.test[1])
        target = np.vstack([resample(self.test[1]), resample(self.training[1])])
        return replace(
            self,
            training=(self.training[0], target[cut:]),
            test=(self.test[0], target[:cut]),
            everything=(self.everything[0], target),
            keep_shares=True,
        )


def fit_map(
    split: Split, trainer: Trainer, truth: tuple[Array, Array] | None = None
) -> tuple[Map, Fit]:
    """Train, then measure. `truth` is a coupled test set, and reaches only the diagnostics."""
    fit = trainer(*(split.samplers or split.training))
    transport, seen = fit.transport, split.everything or split.training
    with np.errstate(all="ignore"):
        quality = assess(transport, split.training, split.test)
    if not np.isfinite(quality.distance_after + quality.round_trip_error):
        raise Diverged("Training diverged: the map is not finite. Lower the learning rates.")

    diagnostics = None
    if transport.players:
        diagnostics = diagnose(transport, *(truth or split.test), coupled=truth is not None)
    elif fit.closed_form and split.everything:
        transport = Transport(fit.closed_form.coordinates(*map(Moments.of, split.everything)))
    rows = [len(cloud) for cloud in (seen if fit.closed_form else split.training)]
    points = seen[0][:20_000]
    info = MapInfo(
        dim=len(split.units),
        columns=split.columns,
        estimator=fit.closed_form.estimator if fit.closed_form else "neural",
        cost=split.cost,
        keep_shares=split.keep_shares,
        w2_squared=mean_squared_distance(transport(points), points),
        quality=quality,
        diagnostics=diagnostics,
        training={
            "rows": None if split.samplers else rows,
            **fit.choices,
            "settings": asdict(fit.recipe),
        },
    )
    ranges = np.array([[cloud.min(axis=0), cloud.max(axis=0)] for cloud in seen]) * split.units
    return Map(transport, split.units, ranges, info), fit
