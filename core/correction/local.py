"""One small step that brings each neighbourhood of the batch to the reference's mean and spread.

Each estimate is shrunk by t / (t + v), where v is its noise, which two halves of the rows tell,
and t the mean square of the true effects. So two samples of one batch hardly move.
"""

from dataclasses import dataclass

import numpy as np

from semidual.core.arrays import Array
from semidual.core.correction.neighbourhoods import Neighbourhoods
from semidual.core.maps.stages import Local, Undo
from semidual.core.maps.transport import Transport
from semidual.core.measure.measure import Measure

NEIGHBOURHOODS, ROWS_EACH = 40, 60  # For `labs`, whose gap is a fifth larger with half as many.
SOFTNESS = 1.5  # Of the margin. Sharper steps tear populations at the borders.
WILD = 80  # Times the median squared distance to a centre. NHLBI has cells beyond it.
CAUTION = 1.5  # Times the noise, is taken off an effect before it is believed.
LASTING = 0.3  # Of the first step's effects, is assumed to be left at each later one.
MATCHED = 0.5  # The mean factor of a neighbourhood's rows at which it takes half of its step.
LEAST_VARIANCE = 0.05  # Of a column's mean variance in a neighbourhood.
MOST_STRETCH = 0.4  # It keeps a step invertible.
REACH = 6  # Of a column's standard deviations in a neighbourhood.
UNDO_ITERATIONS = 6
TINY = 1e-30


@dataclass(frozen=True)
class Moments:
    """Of each neighbourhood."""

    masses: Array
    means: Array
    variances: Array

    @staticmethod
    def of(points: Array, weights: Array) -> "Moments":
        masses = weights.sum(axis=0) + TINY
        means, squares = (weights.T @ power / masses[:, None] for power in (points, points**2))
        return Moments(masses, means, (squares - means**2).clip(min=0))


class LocalSteps:
    """Makes one step after another, for a batch whose columns end at a `floor`."""

    def __init__(self, floor: Array, rng: np.random.Generator) -> None:
        self.floor, self.rng = floor, rng
        self.first_effects: Array | None = None

    def __call__(
        self, batch: Measure, reference: Measure, factors: tuple[Array, Array]
    ) -> Transport | None:
        """`factors` balance the rows' weights. It is None if there is only noise to follow."""
        rows = min(batch.effective_size, reference.effective_size)
        count = min(NEIGHBOURHOODS, int(rows) // ROWS_EACH + 1)
        neighbourhoods = Neighbourhoods.of(batch, reference, count, self.rng)
        (x, of_x, matched_x), (y, of_y, matched_y) = (
            _membership(neighbourhoods, batch, factors[0]),
            _membership(neighbourhoods, reference, factors[1]),
        )
        p, q = Moments.of(x, of_x), Moments.of(y, of_y)
        evidence = 1 / (1 / p.masses + 1 / q.masses)
        typical = np.average((p.variances + q.variances) / 2, 0, evidence) + TINY

        def effects(p: Moments, q: Moments) -> Array:
            """Shifts, and changes of the standard deviation."""
            spreads = (np.sqrt(m.variances + LEAST_VARIANCE * typical) for m in (q, p))
            return np.stack([q.means - p.means, np.subtract(*spreads)])

        first, second = (
            effects(Moments.of(x[half::2], of_x[half::2]), Moments.of(y[half::2], of_y[half::2]))
            for half in (0, 1)
        )
        found = effects(p, q)
        kept = self._kept(found, (first - second) / 2, evidence)
        if not kept.any():
            return None
        kept /= 1 + (MATCHED**2 / (matched_x * matched_y + TINY)) ** 2
        shifts, widenings = kept[..., None] * found
        stretches = widenings / np.sqrt(p.variances + LEAST_VARIANCE * typical)

        slopes, offsets = neighbourhoods.logits(SOFTNESS)
        step = Local(
            slopes=slopes,
            offsets=offsets,
            centres=np.where(p.masses[:, None] > 1, p.means, neighbourhoods.centres),
            shifts=shifts,
            stretches=stretches.clip(-MOST_STRETCH, MOST_STRETCH),
            reach=REACH * np.sqrt(typical),
            floor=self.floor,
            ramp=np.maximum(np.sqrt(typical), 2 * np.abs(shifts).max(axis=0)),
        )
        return Transport(step, Undo(step, UNDO_ITERATIONS))

    def _kept(self, effects: Array, errors: Array, evidence: Array) -> Array:
        """The share of each neighbourhood's effects that is no noise."""
        row_noise = np.average(np.vecdot(errors, errors) * evidence, 1, evidence)
        noise = row_noise[:, None] / evidence
        true = np.average(np.vecdot(effects, effects) - CAUTION * noise, 1, evidence).clip(min=0)
        if self.first_effects is None:
            self.first_effects = true
        true = np.maximum(true, LASTING * self.first_effects)[:, None]
        return np.asarray(true / (true + noise + TINY))


def _membership(
    neighbourhoods: Neighbourhoods, sample: Measure, factors: Array
) -> tuple[Array, Array, Array]:
    """The points, the weight of each in each neighbourhood, and the mean factor in each."""
    points, rows = sample.points, sample.probabilities * sample.effective_size
    distances = neighbourhoods.distances(points)
    tame = 1 / (1 + np.square(distances / (WILD * neighbourhoods.radius)))
    shares = neighbourhoods.shares(points, SOFTNESS)
    matched = (rows * factors) @ shares / (rows @ shares + TINY)
    return points, shares * (rows * factors * tame)[:, None], matched
