"""How much likelier a place is in the batch than in the reference, as far as shares explain it.

A population may have any share in either sample, but a slope of the odds inside one is a batch
effect. So the log-odds f come from a logistic regression with the penalty

    stiffness × Σₖₗ overlapₖₗ (fₖ − fₗ)² / 2

over small neighbourhoods k and l. Those on two sides of a valley do not overlap, and are free.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semidual.core.arrays import Array
from semidual.core.correction.neighbourhoods import Neighbourhoods
from semidual.core.measure.measure import Measure

# More neighbourhoods or less stiffness keep more cells in their type, and leave more of the gap.
NEIGHBOURHOODS, ROWS_EACH = 30, 15  # For `labs`.
SOFTNESS = 0.1  # Of the margin. Neighbourhoods on two sides of a valley then hardly overlap.
STIFFNESS = 0.5
RIDGE = 1e-3  # It keeps the odds of a population on one side finite.
NEWTON_STEPS = 8
FAINT = 0.1  # The chance of a counterpart below which a row counts for next to nothing.


@dataclass(frozen=True)
class Odds:
    neighbourhoods: Neighbourhoods
    levels: Array

    @staticmethod
    def fit(batch: Measure, reference: Measure, rng: np.random.Generator) -> "Odds":
        rows = min(batch.effective_size, reference.effective_size)
        count = min(NEIGHBOURHOODS, int(rows) // ROWS_EACH + 1)
        neighbourhoods = Neighbourhoods.of(batch, reference, count, rng)
        shares = neighbourhoods.shares(np.vstack([batch.points, reference.points]), SOFTNESS)
        masses = np.concatenate([batch.probabilities, reference.probabilities]) / 2
        in_batch = np.arange(len(shares)) < len(batch)

        overlap = shares.T * masses @ shares
        sizes = np.diag(overlap.sum(axis=1))
        # With few axes, a population is a long string of neighbourhoods, which bends easily.
        stiffness = STIFFNESS * max(neighbourhoods.margin / neighbourhoods.radius, 1) ** 2
        penalty = stiffness * (sizes - overlap) + RIDGE * sizes
        levels = np.zeros(len(overlap))
        for _ in range(NEWTON_STEPS):
            chances = _sigmoid(shares @ levels)
            slope = shares.T @ (masses * (in_batch - chances)) - penalty @ levels
            curvature = shares.T * (masses * chances * (1 - chances)) @ shares + penalty
            levels += np.linalg.solve(curvature, slope)
        # Where nine tenths of one sample have no counterpart, the rest is ten times as rare there.
        evenness = np.square(_sigmoid(levels) * _sigmoid(-levels)) * overlap.sum(axis=1)
        return Odds(neighbourhoods, levels - np.average(levels, weights=evenness))

    def __call__(self, points: Array) -> Array:
        return np.asarray(self.neighbourhoods.shares(points, SOFTNESS) @ self.levels)


@dataclass(frozen=True)
class Counterparts:
    """The mean of several `Odds`, which evens out the chance in their neighbourhoods."""

    odds: Sequence[Odds]

    def of_batch(self, points: Array) -> Array:
        """For each of its rows, the chance that a row in that place comes from the reference."""
        return _sigmoid(-np.mean([f(points) for f in self.odds], axis=0))

    def of_reference(self, points: Array) -> Array:
        return _sigmoid(np.mean([f(points) for f in self.odds], axis=0))


def balancing(chances: Array) -> Array:
    """Factors for the rows' weights that give both samples the same shares. The most is 2."""
    return np.asarray(2 * chances / (1 + (FAINT / chances) ** 4))


def _sigmoid(log_odds: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-log_odds)))
