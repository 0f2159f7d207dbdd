"""What share the game's map G deserves, in a blend with the closed form C.

Let ψ be the potential of G − C, on the side where G is an exact gradient. If a map were true, ψ
would have the same mean on that side's rows as on the other side's rows, moved back by the map. The
difference of the two means is the slope of the semi-dual value along the blend. It is measured on
rows that neither map has seen, and the best share is where it is zero.
"""

import numpy as np

from semidual.core.arrays import Array
from semidual.core.choices import Direction
from semidual.core.maps.transport import GameMap, Transport
from semidual.core.measure.measure import Measure
from semidual.core.solver.clouds import oriented
from semidual.core.solver.search import Worth

NODES = 4  # Of the line integral that gives ψ.
# The prior. A game that adds only noise is the rule on real tables, and on smooth pairs it is all.
NONE_ODDS, ALL_ODDS = 0.7, 0.1
CAUTION = 1.3  # Widens the standard error, since the same rows have already picked the best trial.
# Standard errors of slope towards the game. A share takes about 2, and on real clouds the slope
# hardly grows after the first round.
PROMISE = 1.2
SHARES = np.linspace(0, 1, 21)


@np.errstate(all="ignore")
def game_worth(game: GameMap, closed: Transport, source: Measure, target: Measure) -> Worth:
    x, y = oriented((source, target), game.potential_on)
    directions: tuple[Direction, Direction] = "forward", "inverse"
    of_x, of_y = oriented(directions, game.potential_on)
    nodes, weights = np.polynomial.legendre.leggauss(NODES)

    def psi(points: Array) -> Array:
        rays = points - y.mean
        along = (y.mean + (1 + node) / 2 * rays for node in nodes)
        slopes = [np.vecdot(game.transport(p, of_y) - closed(p, of_y), rays) for p in along]
        return np.asarray(weights / 2 @ slopes)

    at_y, by_closed, by_game = map(
        psi, (y.points, closed(x.points, of_x), game.transport(x.points, of_x))
    )
    # Each share has its own standard error. One error for all, taken at the best share, would be
    # tiny where a single far row decides that share, since the row is then fitted exactly.
    blends = [by_closed + share * (by_game - by_closed) for share in SHARES]
    slopes = [y.probabilities @ at_y - x.probabilities @ at_x for at_x in blends]
    errors = np.sqrt([y.variance_of_mean(at_y) + x.variance_of_mean(at_x) for at_x in blends])
    scores = slopes / errors
    if not np.isfinite(scores).all():
        return Worth(0, promising=False)
    return Worth(posterior_share(scores), promising=bool(scores[0] < -PROMISE))


def posterior_share(scores: Array) -> float:
    """From the slope at each of SHARES, in standard errors.

    It is the posterior median, which is exactly none or all unless the evidence says otherwise.
    """
    odds = np.full(len(SHARES), (1 - NONE_ODDS - ALL_ODDS) / len(SHARES))
    odds[[0, -1]] += NONE_ODDS, ALL_ODDS
    misfits = np.square(scores / CAUTION) / 2
    totals = np.cumsum(odds * np.exp(misfits.min() - misfits))
    return float(SHARES[np.searchsorted(totals, totals[-1] / 2)])
