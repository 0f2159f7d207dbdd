"""Learns a batch's map afresh, once its rows and the reference's are weighted to the same shares.

First comes a curve for each column, and then local steps. A linear step would undo leaks between
columns a little better, but it also drags the populations that have no counterpart.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from semidual.core.arrays import Array
from semidual.core.correction.local import LocalSteps
from semidual.core.correction.matching import Matching
from semidual.core.estimators.curves import fit_curves
from semidual.core.estimators.priors import Shape
from semidual.core.maps.transport import Transport, shift
from semidual.core.measure.measure import Measure

STEPS = 12  # For `labs`.


@dataclass(frozen=True)
class Alignment:
    """`shape` is that of its curves."""

    transport: Transport
    shape: Shape
    local_steps: int


def align(
    batch: Measure,
    reference: Measure,
    matching: Matching,
    floor: Array,
    rng: np.random.Generator,
    pause: Callable[[], None],
) -> Alignment:
    """`floor` has the least value that each of the batch's columns can take, or NaN."""
    factors = matching.of_batch(batch.points), matching.of_reference(reference.points)
    x, y = batch.pushed(matching.start), reference.pushed(matching.centring)
    curves = fit_curves(x.reweighted(factors[0]), y.reweighted(factors[1])).shifting_beyond()
    first = matching.start.then(curves.transport)

    moved_floor = np.where(np.isnan(floor), -np.inf, first(np.nan_to_num(floor)[None])[0])
    x, local, steps = x.pushed(curves.transport), LocalSteps(moved_floor, rng), list[Transport]()
    while len(steps) < STEPS and (step := local(x, y, factors)):
        pause()
        steps.append(step)
        x = x.pushed(step)
    whole = reduce(Transport.then, [first, *steps, shift(matching.centre)])
    return Alignment(whole, curves.shape, len(steps))
