"""The duality gaps of Theorem A.2.

With f(y) = ⟨x, y⟩ − φ(y) and y° its maximiser (equations 21 and 26):

    inner gap = mean [f(y°) − f(T(x))]        outer gap = mean [f(y°) − f(T*(x))]
    mean |T(x) − T*(x)|² ≤ (4 / β)(inner gap + outer gap)
"""

from copy import deepcopy

import numpy as np
import torch
from torch import Tensor
from torch.linalg import vecdot

from semidual.core.arrays import Array, mean_squared_distance
from semidual.core.reports import Diagnostics
from semidual.core.solver.conjugate import conjugate
from semidual.core.solver.devices import one_thread
from semidual.core.solver.transport import Direction, Transport

POINTS = 1024


@one_thread()
@torch.no_grad()
def diagnose(transport: Transport, source: Array, target: Array, coupled: bool) -> Diagnostics:
    """The gaps on test points. If they are `coupled`, `target` is the true image of `source`."""
    assert transport.players is not None
    coordinates, players = transport.coordinates, deepcopy(transport.players).double()
    sides = [(source[:POINTS], coordinates.source), (target[:POINTS], coordinates.target)]
    direction: Direction = "forward" if transport.recipe.potential_on == "target" else "inverse"
    (points, start), (truth, end) = sides if direction == "forward" else sides[::-1]
    active, squared_scale = coordinates.active, coordinates.scale**2
    x, x_rest = torch.from_numpy(start.encode(points)).tensor_split([active], dim=1)

    def payoff(y: Tensor) -> Tensor:
        value: Tensor = vecdot(x, y) - players.potential(y)
        return value

    reply = players.map(x)
    best = conjugate(players.potential, x, reply)
    inner_gap = squared_scale * (best - payoff(reply)).mean().item()
    # Along the other axes the potential is |y|² / 2, whose curvature is one.
    curvature = players.potential.beta if x_rest.numel() == 0 else min(players.potential.beta, 1)
    beta = curvature * squared_scale * np.linalg.norm(end.encoder, -2) ** 2
    outer_gap = bound = error = None
    if coupled:
        y, y_rest = torch.from_numpy(end.encode(truth)).tensor_split([active], dim=1)
        gaps = (best - payoff(y)).clamp(min=0) + (x_rest - y_rest).square().sum(dim=1) / 2
        outer_gap = squared_scale * gaps.mean().item()
        bound = 4 / beta * (inner_gap + outer_gap)
        error = mean_squared_distance(transport(points, direction), truth)
    return Diagnostics(
        direction=direction,
        inner_gap=inner_gap,
        outer_gap=outer_gap,
        beta=beta,
        bound=bound,
        error=error,
    )
