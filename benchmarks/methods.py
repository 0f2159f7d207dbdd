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

Result = tuple[float, float]


def semidual(
    cell: Cell, draw: int, recipe: Recipe = PRESETS["default"], device: str = "cpu"
) -> Result:
    """The solver as a `fit` runs it, free to keep a closed-form map."""
    samples, start = cell.draw(draw), time.process_time()
    moved = train(*samples, recipe, seed=draw, device=device).transport(cell.test_set[0])
    return cell.l2_uvp(moved), time.process_time() - start


def accurate(cell: Cell, draw: int) -> Result:
    start = time.process_time()
    fit = train(cell.pair.source, cell.pair.target, PRESETS["accurate"], seed=draw)
    return cell.l2_uvp(fit.transport(cell.test_set[0])), time.process_time() - start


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


def paper_hours(cell: Cell) -> float:
    """The time of four more steps of Appendix D, extrapolated to its 10,000."""
    times = []
    for steps in (1, 5):
        start = time.process_time()
        train(*cell.draw(0), replace(PRESETS["paper"], steps=steps))
        times.append(time.process_time() - start)
    return (times[1] - times[0]) / 4 * 10_000 / 3600


PEERS: dict[str, Callable[[Cell, int], Result]] = {
    "linear": linear,
    "entropic": partial(entropic, epsilons=(1,)),
    "entropic, tuned": partial(entropic, epsilons=(4, 2, 1, 0.5, 0.25, 0.1, 0.04, 0.015, 0.005)),
    "ENOT": enot,
}
