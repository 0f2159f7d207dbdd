"""The simple maps that a learned one must beat (Appendix C.1), and quantile mapping."""

import numpy as np

from semidual.core.estimators.affine import LINEAR, MEAN_SHIFT
from semidual.core.estimators.protocol import Estimator
from semidual.core.estimators.quantile import quantile
from semidual.core.maps.stages import Chain, Scale, Shift
from semidual.core.maps.transport import Transport
from semidual.core.measure.measure import Measure


def constant(source: Measure, target: Measure) -> Transport:
    """Every point goes to the other sample's mean."""
    zero = Scale(np.zeros(source.dim))
    return Transport(Chain([zero, Shift(target.mean)]), Chain([zero, Shift(source.mean)]))


BASELINES: dict[str, Estimator] = {
    "constant": constant,
    "mean_shift": MEAN_SHIFT,
    "linear": LINEAR,
    "quantile": quantile,
}
