"""The best map that needs no training: a curve for each column, and then a linear step."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from semidual.core.arrays import Array
from semidual.core.estimators.curves import Curves, fit_curves
from semidual.core.estimators.mixing import mixing
from semidual.core.estimators.priors import Shape
from semidual.core.maps.stages import Chain, Linear, Shift
from semidual.core.maps.transport import Transport
from semidual.core.measure.coordinates import Coordinates
from semidual.core.measure.measure import Measure, Moments

# Of each sample. More would cost much time and memory, and the game's whitening has all rows.
MOST_NUMBERS, FEWEST_ROWS_PER_COLUMN = 2**23, 16


@dataclass(frozen=True)
class ClosedForm:
    curves: Curves
    linear: Transport | None

    @staticmethod
    def fit(source: Measure, target: Measure) -> "ClosedForm":
        source, target = capped(source), capped(target)
        curves = fit_curves(source, target)
        linear = _linear(source, source.pushed(curves.transport), target)
        if linear and curves.shape == Shape.BEND:
            # Columns that leak into each other look bent, most of all near an atom. So the curves
            # are fitted again, to the target with a first guess at that leak undone.
            leak = (
                _linear(source, source.pushed(_matching_moments(source, target)), target) or linear
            )
            curves = fit_curves(source, Measure(leak(target.points, "inverse"), target.weights))
            linear = _linear(source, source.pushed(curves.transport), target)
        return ClosedForm(curves, linear)

    @property
    def transport(self) -> Transport:
        curves = self.curves.transport
        return curves.then(self.linear) if self.linear else curves


def closed_form(source: Measure, target: Measure) -> Transport:
    return ClosedForm.fit(source, target).transport


def capped(measure: Measure) -> Measure:
    """As many rows as a closed form needs, of a sample in random order."""
    return measure[: max(MOST_NUMBERS // measure.dim, FEWEST_ROWS_PER_COLUMN * measure.dim)]


def _matching_moments(source: Measure, target: Measure) -> Callable[[Array], Array]:
    """Each column's own shift and gain."""
    gains = np.sqrt(target.variances / np.where(source.variances > 0, source.variances, 1))
    return lambda points: (points - source.mean) * gains + target.mean


def _linear(source: Measure, curved: Measure, target: Measure) -> Transport | None:
    """From the `curved` source to the target's covariance.

    Of all matrices that lead there, this one is optimal together with the curves' gains. So where
    the curves are straight, the whole is exactly a gradient.
    """
    varies = np.flatnonzero((source.variances > 0) & (target.variances > 0))
    x, y = (measure.pushed(lambda points: points[:, varies]) for measure in (curved, target))
    if len(varies) < 2 or (matrix := mixing(x, y)) is None:
        return None
    # With fewer rows than columns, the covariance is singular unless it is shrunk.
    covariance = x.moments.shrunk(min((x.dim / x.effective_size) ** 2, 1)).covariance
    gains, origin = np.sqrt(x.variances / source.variances[varies]), np.zeros(x.dim)
    whitening = Coordinates.whitening(
        Moments(origin, covariance / np.outer(gains, gains)),
        Moments(origin, matrix.T @ covariance @ matrix),
    )

    def about_the_mean(block: Array) -> Chain:
        whole = np.eye(source.dim)
        whole[np.ix_(varies, varies)] = block
        return Chain([Shift(-curved.mean), Linear(whole), Shift(curved.mean)])

    start, end = whitening.source, whitening.target
    return Transport(
        about_the_mean(start.encoder @ end.decoder / gains[:, None]),
        about_the_mean(end.encoder @ start.decoder * gains),
    )
