"""The duality gaps of Theorem A.2.

With f(y) = ⟨x, y⟩ − φ(y) and y° its maximiser (equations 21 and 26):

    inner gap = mean [f(y°) − f(T(x))]        outer gap = mean [f(y°) − f(T*(x))]
    mean |T(x) − T*(x)|² ≤ (4 / β)(inner gap + outer gap)
"""

import numpy as np
import torch
from torch import Tensor
from torch.linalg import vecdot

from semidual.core.choices import Direction
from semidual.core.devices import one_thread
from semidual.core.maps.transport import GameMap
from semidual.core.measure.distances import mean_squared_error
from semidual.core.measure.measure import Measure
from semidual.core.reports import Diagnostics
from semidual.core.solver.clouds import oriented
from semidual.core.solver.conjugate import conjugate

POINTS = 1024


@one_thread
def diagnose(game: GameMap, source: Measure, target: Measure, coupled: bool) -> Diagnostics:
    """The gaps on test points. If they are `coupled`, `target` is the true image of `source`."""
    coordinates, players = game.coordinates, game.players.to(torch.float64)
    test, truth = oriented((source[:POINTS], target[:POINTS]), game.potential_on)
    start, end = oriented((coordinates.source, coordinates.target), game.potential_on)
    direction: Direction = "forward" if game.potential_on == "target" else "inverse"
    active, squared_scale = coordinates.active, coordinates.scale**2
    x, x_rest = torch.from_numpy(start.encode(test.points)).tensor_split([active], dim=1)

    def payoff(y: Tensor) -> Tensor:
        value: Tensor = vecdot(x, y) - players.potential(y)
        return value

    def mean(gaps: Tensor) -> float:
        return float(squared_scale * test.probabilities @ gaps.numpy())

    guess = players.amortised(x)
    best = conjugate(players.potential, x, guess)
    inner_gap = mean(best - payoff(guess))
    curvature = players.architecture.beta
    if x_rest.numel():  # Along these axes the potential is |y|² / 2.
        curvature = min(curvature, 1)
    beta = curvature * squared_scale * np.linalg.norm(end.encoder, -2) ** 2
    outer_gap = bound = error = None
    if coupled:
        y, y_rest = torch.from_numpy(end.encode(truth.points)).tensor_split([active], dim=1)
        outer_gap = mean((best - payoff(y)).clamp(min=0) + (x_rest - y_rest).square().sum(1) / 2)
        bound = 4 / beta * (inner_gap + outer_gap)
        moved = Measure(game.transport(test.points, direction), test.weights)
        error = mean_squared_error(moved, truth.points)
    return Diagnostics(
        direction=direction,
        inner_gap=inner_gap,
        outer_gap=outer_gap,
        beta=beta,
        bound=bound,
        error=error,
    )
