"""Finds which rows of a batch and of its reference have a counterpart in the other.

Shares and the map mislead each other, so from a start the two are improved in turn. Only the shares
are kept. A bold start can squeeze two populations into one, so the gentlest that works is taken.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from semidual.core.arrays import Array
from semidual.core.correction.local import LocalSteps
from semidual.core.correction.odds import FAINT, Counterparts, Odds, balancing
from semidual.core.correction.start import unbalanced_shift
from semidual.core.maps.transport import Transport, in_units, shift
from semidual.core.measure.measure import Measure

ROWS = 8000  # Of each sample.
STEPS = 8
RECENT_ODDS, FINAL_ODDS = 2, 4  # How many are averaged.
LEVELS = np.linspace(0.005, 0.995, 100)
ALIKE = 0.94  # R² between two columns' quantiles. `labs` without their naive cells reach 0.89.
ENOUGH = 0.95  # The share of rows with a counterpart, at which no bolder start is tried.
LEAD = 0.1  # In that share, for which the next bolder start is worth it.


@dataclass(frozen=True)
class Matching:
    """`counterparts` were found around the reference's `centre`, where `aligned` takes the batch.

    `start` is the first part of that.
    """

    start: Transport
    aligned: Transport
    centre: Array
    counterparts: Counterparts

    @property
    def centring(self) -> Transport:
        return shift(-self.centre)

    def of_batch(self, points: Array) -> Array:
        """Factors for its rows' weights. With the reference's, they give both the same shares."""
        return balancing(self.counterparts.of_batch(self.aligned(points)))

    def of_reference(self, points: Array) -> Array:
        return balancing(self.counterparts.of_reference(points - self.centre))


def match(
    batch: Measure, reference: Measure, rng: np.random.Generator, pause: Callable[[], None]
) -> Matching:
    """For samples in random order. `pause` is called often, and may stop it by raising."""
    x, y = batch[:ROWS], reference[:ROWS]
    alike, tried = _alike(x, y), list[tuple[float, Matching]]()
    for start, rescales in _starts(x, y):
        matching = _improved(x, y, start, rng, pause)
        found = matching.counterparts
        sides = [
            (x, found.of_batch(matching.aligned(x.points))),
            (y, found.of_reference(y.points - matching.centre)),
        ]
        if alike:
            success = np.mean([m.probabilities @ (2 * chances).clip(max=1) for m, chances in sides])
        else:
            # A shift has done its job if either sample lies within the other. New units could
            # make that so by force, and must explain both.
            matched = [m.probabilities @ (chances > FAINT) for m, chances in sides]
            success = min(matched) if rescales else max(matched)
        if success > ENOUGH:
            return matching
        tried.append((success - LEAD * len(tried), matching))
    return max(tried, key=itemgetter(0))[1]


def _starts(x: Measure, y: Measure) -> Iterator[tuple[Transport, bool]]:
    """From the gentlest to the boldest, each with whether it changes the columns' units."""
    yield shift(unbalanced_shift(x, y, np.zeros(x.dim))), False
    yield shift(unbalanced_shift(x, y, y.mean - x.mean)), False
    varies = (x.variances > 0) & (y.variances > 0)
    units = np.sqrt(np.divide(x.variances, y.variances, np.ones(x.dim), where=varies))
    yield shift(-x.mean).then(in_units(units)).then(shift(y.mean)), True


def _alike(x: Measure, y: Measure) -> bool:
    """Whether each column has one shape in both samples, so that no population is missing."""
    a, b = (q - q.mean(axis=0) for q in (x.quantiles(LEVELS), y.quantiles(LEVELS)))
    products = np.square(a).sum(axis=0) * np.square(b).sum(axis=0)
    return bool(np.all((a * b).sum(axis=0) ** 2 >= ALIKE * products))


def _improved(
    batch: Measure,
    reference: Measure,
    start: Transport,
    rng: np.random.Generator,
    pause: Callable[[], None],
) -> Matching:
    centring = shift(-reference.mean)
    aligned = start = start.then(centring)
    x, y, odds = batch.pushed(start), reference.pushed(centring), list[Odds]()
    local = LocalSteps(np.full(x.dim, -np.inf), rng)
    for _ in range(STEPS):
        pause()
        odds.append(Odds.fit(x, y, rng))
        recent = Counterparts(odds[-RECENT_ODDS:])
        factors = balancing(recent.of_batch(x.points)), balancing(recent.of_reference(y.points))
        if not (step := local(x, y, factors)):
            break
        x, aligned = x.pushed(step), aligned.then(step)
    found = Counterparts([Odds.fit(x, y, rng) for _ in range(FINAL_ODDS)])
    return Matching(start, aligned, reference.mean, found)
