"""A map's last steps, which mend what the blend leaves wrong and keep its values possible.

Points that are stranded between modes are gathered, and ties that must part are broken. Then comes
one more set of curves, which stays the identity unless the rows say otherwise. Into those go the
target's atoms, as flat stretches that take the right share of the rows, and its bounds.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semidual.core.estimators.curves import fit_curves
from semidual.core.estimators.priors import Shape
from semidual.core.fitting.atoms import Column, Flat, atom_levels, same_share, with_flats
from semidual.core.fitting.modes import gathering
from semidual.core.maps.stages import Chain, Linear, Shift, Stage
from semidual.core.maps.transport import snapping
from semidual.core.measure.domain import Domain
from semidual.core.measure.measure import Measure

TIE_BREAK = 0.02  # Of a column's spread.


@dataclass(frozen=True)
class Finish:
    """`shape` is that of its curves. It `mixes` if it does more than move each column by itself.

    `tied` has the columns whose equal values must part, where no other column parts them.
    """

    stages: Sequence[Stage] = ()
    shape: Shape = Shape.IDENTITY
    mixes: bool = False
    tied: Sequence[int] = ()


def finish(
    source: Measure,
    moved: Measure,
    target: Measure,
    domains: tuple[Domain, Domain],
    partial: bool = False,
) -> Finish:
    """The steps from the `moved` source to the target.

    A `partial` target may lack some of the source's populations, so no point is drawn into it.
    """
    spans, parting = atom_levels(source, target, domains)
    gather = None if partial else gathering(moved, target)
    breaker, tied = _tie_breaker(moved, target, parting)
    stages = [gather, *breaker] if gather else breaker
    moved, mixes = moved.pushed(Chain(stages).move), bool(stages)

    flats: dict[int, list[Flat]] = {int(j): [] for j in np.flatnonzero(domains[1].restricted)}
    flattened = moved.points.copy()  # So that the curves need not learn the flat stretches.
    for j, stretches in flats.items():
        column, values = Column(moved, j), moved.points[:, j]
        for atom, levels in spans.get(j, {}).items():
            (start, low), (end, high) = map(column.cut, levels)
            reached = same_share(np.array([low, high]), levels, source, target).all()
            tied[j] |= parting[j] and not reached
            stretches.append(Flat(start, end, atom))
            flattened[(start <= values) & (values < end), j] = np.clip(atom, start, end)

    curves = fit_curves(Measure(flattened, moved.weights), target, Shape.IDENTITY)
    curves = curves.shifting_beyond() if partial else curves
    if curves.shape > Shape.IDENTITY or flats:
        stages = [*stages, with_flats(curves, flats, target, domains[1]), *snapping(domains[1])]
    return Finish(stages, curves.shape, mixes, np.flatnonzero(tied).tolist())


def _tie_breaker(
    moved: Measure, target: Measure, parting: np.ndarray
) -> tuple[list[Stage], np.ndarray]:
    """Adds a little of the other columns, each as it is correlated with this one in the target.

    Also returns the columns for which there is nothing to add.
    """
    if not parting.any():
        return [], parting.copy()
    variances = np.sqrt(moved.variances) * np.sqrt(target.variances)
    inverses = np.divide(1, variances, np.zeros(moved.dim), where=variances > 0)
    pulls = inverses[:, None] * target.moments.covariance * (1 - np.eye(moved.dim)) * parting
    spreads = np.sqrt(moved.pushed(lambda points: points @ pulls).variances)
    pulls *= np.divide(
        TIE_BREAK * np.sqrt(moved.variances), spreads, 0 * spreads, where=spreads > 0
    )
    stages = [Shift(-moved.mean), Linear(np.eye(moved.dim) + pulls), Shift(moved.mean)]
    return stages, parting & (spreads == 0)
