"""The product and its peers. Each takes a cell and a draw, and gives its L2-UVP and seconds.

Seconds are CPU time, and cover training and the transport of the test points. Compilation is done
by another process, and is not counted.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.cells import Cell
from benchmarks.planted import PlantedCell
from semidual.core.arrays import Array
from semidual.core.estimators.affine import LINEAR
from semidual.core.estimators.entropic import entropic_path
from semidual.core.estimators.neural import Neural
from semidual.core.estimators.protocol import Estimator
from semidual.core.estimators.quantile import quantile
from semidual.core.fitting.composite import Composite
from semidual.core.measure.split import Sample
from semidual.core.solver.settings import PRESETS, Request
from semidual.core.solver.trainer import Job
from semidual.library import local
from tests.maths import uvp

Result = tuple[float, float]


def l2_uvp(moved: Array, cell: Cell | PlantedCell) -> float:
    return float(uvp(moved, cell.test_set[1]))


def measure(estimator: Estimator, cell: Cell | PlantedCell, draw: int) -> Result:
    samples, start = map(Sample.independent, cell.draw(draw)), time.process_time()
    moved = estimator(*samples)(cell.test_set[0])
    return l2_uvp(moved, cell), time.process_time() - start


def semidual(
    cell: Cell, draw: int, request: Request = PRESETS["default"], device: str = "cpu"
) -> Result:
    """The estimator that a `fit` uses."""
    return measure(Composite(Neural(request, draw, Job(device))), cell, draw)


def fit(cell: PlantedCell, draw: int) -> Result:
    """All of `semidual.fit`, with its test rows and its report."""
    samples, start = cell.draw(draw), time.process_time()
    moved = local.fit(*samples, seed=draw, device="cpu").move(cell.test_set[0])
    return l2_uvp(moved, cell), time.process_time() - start


def accurate(cell: Cell, draw: int) -> Result:
    rng, start = np.random.default_rng(draw), time.process_time()
    samples = (Sample.drawn(sampler, rng) for sampler in (cell.pair.source, cell.pair.target))
    moved = Neural(PRESETS["accurate"], draw)(*samples)(cell.test_set[0])
    return l2_uvp(moved, cell), time.process_time() - start


def entropic(cell: Cell, draw: int, epsilons: tuple[float, ...]) -> Result:
    """Lower ε while the true error falls, which no user could do, and report the best."""
    samples, start, errors = map(Sample.independent, cell.draw(draw)), time.process_time(), []
    for transport in entropic_path(*samples, epsilons):
        errors.append(l2_uvp(transport(cell.test_set[0]), cell))
        if errors[-1] > min(errors):
            break
    return min(errors), time.process_time() - start


def enot(cell: Cell, draw: int, seconds: float = 150) -> Result:
    from benchmarks.enot import enot  # JAX is needed only for results that are not cached.

    samples, start = cell.draw(draw), time.process_time()
    moved = enot(*samples, cell.test_set[0], seconds)
    return l2_uvp(moved, cell), time.process_time() - start


def paper_hours(cell: Cell) -> float:
    """The time of four more steps of Appendix D, extrapolated to its 10,000."""
    times = []
    for steps in (1, 5):
        times.append(semidual(cell, 0, replace(PRESETS["paper"], steps=steps))[1])
    return (times[1] - times[0]) / 4 * 10_000 / 3600


PEERS: dict[str, Callable[[Cell, int], Result]] = {
    "linear": partial(measure, LINEAR),
    "quantile": partial(measure, quantile),
    "entropic": partial(entropic, epsilons=(1,)),
    "entropic, tuned": partial(entropic, epsilons=(4, 2, 1, 0.5, 0.25, 0.1, 0.04, 0.015, 0.005)),
    "ENOT": enot,
}
