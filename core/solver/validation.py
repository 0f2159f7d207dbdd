"""Scores a round's networks on the validation rows."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch.linalg import vecdot

from semidual.core.arrays import Array
from semidual.core.choices import Side
from semidual.core.measure.distances import SemiDual, mean_squared_error
from semidual.core.measure.measure import Measure
from semidual.core.solver.clouds import Cloud, oriented
from semidual.core.solver.conjugate import conjugate
from semidual.core.solver.networks import Players

# Starting from T(x), these make the conjugate exact to well within the sampling noise.
CONJUGATE_ITERATIONS, CONJUGATE_TOLERANCE = 15, 0.02


@dataclass(frozen=True)
class Score:
    """The semi-dual value ranks potentials. The inner gap is how far T falls short of the true
    maximiser, and the round trip, |T(∇φ(y)) − y|², is the error that it adds to the potential's.
    `reach` is the mean square of the moved points, and `variance` that of the clouds."""

    semi_dual: SemiDual
    variance: float
    inner_gap: float = 0
    round_trip: float = 0
    reach: float = 0


def validate_identity(source: Cloud, target: Cloud) -> Score:
    """The score to beat. In whitened coordinates, the identity is the affine map."""
    rows = source.validation, target.validation
    at_source, at_target = (np.square(measure.points).sum(axis=1) / 2 for measure in rows)
    return Score(SemiDual(at_source, at_target, rows), _variance(source, target))


@np.errstate(all="ignore")  # After a divergence, the score is not finite.
def validate(
    players: Players, potential_on: Side, source: Cloud, target: Cloud, both_ways: bool
) -> Score:
    """Unless `both_ways`, only the forward map has a reach."""
    of_x, of_y = oriented((source, target), potential_on)
    x, y = of_x.tensor(of_x.evaluation), of_y.tensor(of_y.validation)
    guess = players.amortised(x)
    at_x = conjugate(players.potential, x, guess, CONJUGATE_ITERATIONS, CONJUGATE_TOLERANCE)
    shortfall = _array(at_x - vecdot(x, guess) + players.potential(guess))
    values = _array(at_x[: len(of_x.validation)]), _array(players.potential(y))
    forward, inverse = oriented((guess, players.gradient(y)), potential_on)
    judged = [forward, inverse] if both_ways else [forward]
    return Score(
        semi_dual=SemiDual(*oriented(values, potential_on), (source.validation, target.validation)),
        variance=_variance(source, target),
        inner_gap=float(of_x.evaluation.probabilities @ shortfall),
        round_trip=round_trip(players, of_y, of_y.validation),
        reach=max(vecdot(moved, moved).mean().item() for moved in judged),
    )


@np.errstate(all="ignore")
def round_trip(players: Players, cloud: Cloud, rows: Measure) -> float:
    """The mean of |T(∇φ(y)) − y|², over rows of the cloud that carries the potential."""
    return mean_squared_error(rows, _array(players.amortised(players.gradient(cloud.tensor(rows)))))


def _variance(*clouds: Cloud) -> float:
    """After whitening it is one for each axis."""
    squares = (c.evaluation.probabilities @ np.square(c.evaluation.points) for c in clouds)
    return max(clouds[0].evaluation.dim, *(float(square.sum()) for square in squares))


def _array(tensor: Tensor) -> Array:
    return tensor.cpu().double().numpy()
