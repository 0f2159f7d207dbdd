"""Scores a round's networks on the validation rows."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch.linalg import vecdot

from semidual.core.arrays import Array
from semidual.core.choices import Side
from semidual.core.measure.distances import SemiDual, mean_squared_error, sliced_w2_squared
from semidual.core.measure.measure import Measure
from semidual.core.solver.clouds import Cloud, oriented
from semidual.core.solver.conjugate import conjugate
from semidual.core.solver.networks import Players

# Starting from T(x), these make the conjugate exact to well within the sampling noise.
CONJUGATE_ITERATIONS, CONJUGATE_TOLERANCE = 15, 0.02


@dataclass(frozen=True)
class Score:
    """The semi-dual value ranks potentials finely, but can miss a map that scatters new points.

    The distance from the moved source to the target is coarse, but does not miss that. It and the
    inner gap are relative to the variance of the clouds. The round trip, |T(∇φ(y)) − y|², is the
    error that the amortised conjugate adds to the potential's.
    """

    semi_dual: SemiDual
    distance: float
    inner_gap: float = 0
    round_trip: float = 0


def validate_identity(source: Cloud, target: Cloud) -> Score:
    """The score to beat. In whitened coordinates, the identity is the affine map."""
    values = (np.square(cloud.validation.points).sum(axis=1) / 2 for cloud in (source, target))
    distance = sliced_w2_squared(source.validation, target.evaluation)
    return Score(_semi_dual(source, target, *values), distance / _variance(source, target))


@np.errstate(all="ignore")  # After a divergence, the score is not finite.
def validate(players: Players, potential_on: Side, source: Cloud, target: Cloud) -> Score:
    of_x, of_y = oriented((source, target), potential_on)
    x, y = of_x.tensor(of_x.evaluation), of_y.tensor(of_y.validation)
    guess = players.amortised(x)
    at_x = conjugate(players.potential, x, guess, CONJUGATE_ITERATIONS, CONJUGATE_TOLERANCE)
    shortfall = _array(at_x - vecdot(x, guess) + players.potential(guess))
    gradient, rows = players.gradient(y), len(of_x.validation)

    values = oriented((_array(at_x[:rows]), _array(players.potential(y))), potential_on)
    moved, _ = oriented((guess[:rows], gradient), potential_on)
    distance = sliced_w2_squared(
        Measure(_array(moved), source.validation.weights), target.evaluation
    )
    variance = _variance(source, target)
    return Score(
        semi_dual=_semi_dual(source, target, *values),
        distance=distance / variance,
        inner_gap=float(of_x.evaluation.probabilities @ shortfall) / (variance * x.shape[1]),
        round_trip=round_trip(players, of_y, of_y.validation),
    )


@np.errstate(all="ignore")
def round_trip(players: Players, cloud: Cloud, rows: Measure) -> float:
    """The mean of |T(∇φ(y)) − y|², over rows of the cloud that carries the potential."""
    return mean_squared_error(rows, _array(players.amortised(players.gradient(cloud.tensor(rows)))))


def _semi_dual(source: Cloud, target: Cloud, *values: Array) -> SemiDual:
    at_source, at_target = values
    return SemiDual(
        at_source, at_target, source.validation.probabilities, target.validation.probabilities
    )


def _variance(*clouds: Cloud) -> float:
    """For each axis. It is one after whitening."""
    squares = (c.evaluation.probabilities @ np.square(c.evaluation.points) for c in clouds)
    return max(1, *(float(square.mean()) for square in squares))


def _array(tensor: Tensor) -> Array:
    return tensor.cpu().double().numpy()
