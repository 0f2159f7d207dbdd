"""The closed-form maps that a learned one must beat (Appendix C.1)."""

from collections.abc import Callable

import numpy as np

from semidual.core.arrays import Array
from semidual.core.solver.closed_form import LINEAR, MEAN_SHIFT
from semidual.core.solver.coordinates import Moments
from semidual.core.solver.transport import Transport


def baselines(source: Array, target: Array) -> dict[str, Callable[[Array], Array]]:
    p, q = Moments.of(source), Moments.of(target)
    return {
        "constant": lambda x: np.broadcast_to(q.mean, x.shape),
        "mean_shift": Transport(MEAN_SHIFT.coordinates(p, q)),
        "linear": Transport(LINEAR.coordinates(p, q)),
    }
