"""One run: draw its samples, fit a map, and score it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from semidual.core.arrays import Array, mean_squared_distance
from semidual.core.errors import Diverged
from semidual.core.maps import Map
from semidual.core.problems.pairs import Pair
from semidual.core.solver.training import train
from semidual.core.spec.experiment import RunPlan, Spec
from semidual.core.studies.baselines import baselines
from semidual.core.studies.entropic import EntropicMap
from semidual.core.studies.fitting import MOST_TEST_ROWS, Split, fit_map
from semidual.core.studies.rademacher import complexities

MOST_ENTROPIC_ROWS = 20_000  # Its time grows with N × M.


@dataclass(frozen=True)
class Outcome:
    map: Map
    curve: list[dict[str, Any]]
    measurements: dict[str, Any]


def run_on_pair(spec: Spec, plan: RunPlan, pair: Pair, **job: Any) -> Outcome:
    """`job` is passed to the trainer: the device, a monitor and a checkpoint."""
    rng, truth = _rng(plan), pair.test_set()
    training = pair.sample(plan.n or 10_000, plan.m or 10_000, rng)
    test = pair.sample(MOST_TEST_ROWS // 2, MOST_TEST_ROWS // 2, rng)
    split = Split(training, test, np.ones(truth[0].shape[1]))
    if plan.n is None:
        split = replace(split, samplers=(pair.source, pair.target))
    allowed = spec.kind == "fit"  # A study's line never mixes estimators.
    trainer = partial(
        train, recipe=spec.recipe(plan), seed=plan.seed, allow_closed_form=allowed, **job
    )
    map_, fit = fit_map(split, trainer, truth)
    return Outcome(map_, fit.curve, _measure(spec, plan, map_.numbers, training, truth))


def run_on_tables(
    spec: Spec, plan: RunPlan, split: Split, reference: Map | None, **job: Any
) -> Outcome:
    """With a `reference`, train on a subsample and measure the distance to that map."""
    trainer = partial(train, recipe=spec.recipe(plan), seed=plan.seed, **job)
    if reference is None:
        map_, fit = fit_map(split, trainer)
        return Outcome(map_, fit.curve, {})
    rng, (source, target), points = _rng(plan), split.training, split.test[0]
    training = rng.choice(source, plan.n, replace=False), rng.choice(target, plan.m, replace=False)
    map_, fit = fit_map(replace(split, training=training, everything=None), trainer)
    stand_in = points, reference.numbers(points)
    return Outcome(map_, fit.curve, _measure(spec, plan, map_.numbers, training, stand_in))


def _measure(
    spec: Spec,
    plan: RunPlan,
    learned: Callable[[Array], Array],
    training: tuple[Array, Array],
    truth: tuple[Array, Array],
) -> dict[str, Any]:
    points, images = truth
    rivals = baselines(*training) if spec.kind == "estimation" else {}
    if spec.entropic:
        rivals["entropic"] = EntropicMap(*(c[:MOST_ENTROPIC_ROWS] for c in training)).fit()
    if not np.isfinite(error := mean_squared_distance(learned(points), images)):
        raise Diverged("Training diverged: the map is not finite on the test points.")
    return {
        "error": error,
        "variance": float(images.var(axis=0).sum()),
        "baselines": {name: mean_squared_distance(f(points), images) for name, f in rivals.items()},
        "rademacher": complexities(*training, plan.seed) if spec.rademacher else None,
    }


def _rng(plan: RunPlan) -> np.random.Generator:
    """Independent between cells, which the rate's interval relies on."""
    return np.random.default_rng([plan.seed, plan.n or 0, plan.m or 0, 1])
