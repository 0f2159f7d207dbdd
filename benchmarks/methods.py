"""The product and its peers. Each takes a cell and a draw, and gives its L2-UVP and seconds.

Seconds are CPU time, and cover training and the transport of the test points.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from benchmarks.cells import Cell
from semidual.core.recipe import PRESETS, Recipe
from semidual.core.solver.closed_form import LINEAR
from semidual.core.solver.coordinates import Moments
from semidual.core.solver.training import train
from semidual.core.solver.transport import Transport
from semidual.core.studies.entropic import EntropicMap

Result = tuple[float | None, float]


def semidual(cell: Cell, draw: int, recipe: Recipe = PRESETS["default"]) -> Result:
    """The solver as a `fit` runs it, free to keep a closed-form map."""
    samples, start = cell.draw(draw), time.process_time()
    moved = train(*samples, recipe, seed=draw).transport(cell.test_set[0])
    return cell.l2_uvp(moved), time.process_time() - start


def linear(cell: Cell, draw: int) -> Result:
    samples, start = cell.draw(draw), time.process_time()
    moved = Transport(LINEAR.coordinates(*map(Moments.of, samples)))(cell.test_set[0])
    return cell.l2_uvp(moved), time.process_time() - start


def entropic(cell: Cell, draw: int, epsilons: tuple[float, ...]) -> Result:
    """Lower ε while the true error falls, which no user could do, and report the best."""
    samples, start = cell.draw(draw), time.process_time()
    estimator, errors = EntropicMap(*samples), []
    for relative in epsilons:
        errors.append(cell.l2_uvp(estimator.fit(relative)(cell.test_set[0])))
        if errors[-1] > min(errors):
            break
    return min(errors), time.process_time() - start


def enot(cell: Cell, draw: int) -> Result:
    from benchmarks.enot import enot  # JAX is needed only for results that are not cached.

    samples, start = cell.draw(draw), time.process_time()
    moved = enot(*samples, cell.test_set[0], seconds=150)
    return cell.l2_uvp(moved), time.process_time() - start


def paper(cell: Cell, draw: int) -> Result:
    """Two steps of Appendix D, extrapolated to its 10,000. The error is not measured."""
    _, seconds = semidual(cell, draw, replace(PRESETS["paper"], steps=2))
    return None, seconds


PEERS: dict[str, Callable[[Cell, int], Result]] = {
    "linear": linear,
    "entropic": partial(entropic, epsilons=(1,)),
    "entropic, tuned": partial(entropic, epsilons=(4, 2, 1, 0.5, 0.25, 0.1, 0.04, 0.015, 0.005)),
    "ENOT": enot,
}
