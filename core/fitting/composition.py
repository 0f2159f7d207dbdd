"""The parts of a default map, and what they amount to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semidual.core.choices import EstimatorName
from semidual.core.estimators.closed_form import ClosedForm
from semidual.core.estimators.priors import Shape
from semidual.core.fitting.finish import Finish
from semidual.core.maps.stages import Blend, Chain, Stage
from semidual.core.maps.transport import GameMap, Transport
from semidual.core.measure.measure import Measure

MOVEMENT_ROWS = 2000


def blended(closed: ClosedForm | None, game: GameMap | None, share: float) -> Transport:
    """(1 − share) × the closed form + share × the game. A part with no share is absent."""
    first, *others = (part.transport for part in (closed, game) if part)
    if not others:
        return first
    forward = Blend(first.forward, others[0].forward, share)
    return Transport(forward, Blend(first.inverse, others[0].inverse, share))


@dataclass(frozen=True)
class Composition:
    """A blend, and then a finish for each direction. `source` is what it was fitted on."""

    source: Measure
    closed: ClosedForm | None
    game: GameMap | None
    share: float
    forward: Finish
    inverse: Finish
    game_is_affine: bool

    @cached_property
    def transport(self) -> Transport:
        def chain(blend: Stage, finish: Finish) -> Chain:
            return Chain([blend, *finish.stages])

        blend = blended(self.closed, self.game, self.share)
        return Transport(chain(blend.forward, self.forward), chain(blend.inverse, self.inverse))

    @property
    def estimator(self) -> EstimatorName:
        """What supplies most of the non-linear movement, or else which affine map this is."""
        shape = max(self._shape, self.forward.shape)
        networks = None if self.game_is_affine else self.game
        if networks and (shape < Shape.BEND or self._game_bends_most(networks)):
            return "neural"
        if shape == Shape.BEND:
            return "quantile"
        return "linear" if self.game or self._mixes or shape == Shape.GAIN else "mean_shift"

    @property
    def is_gradient(self) -> bool:
        """Curves are a gradient, and so are a linear map and the game's. So is a blend of them,
        but not one after another, unless both move each column by itself."""
        if self.forward.mixes or (self._mixes and self._shape == Shape.BEND):
            return False
        return not (self.forward.stages and (self.game or self._mixes))

    @property
    def bend(self) -> float:
        return bend(self.source, self.transport)

    @property
    def _rows(self) -> Measure:
        return self.source[:MOVEMENT_ROWS]

    @property
    def _shape(self) -> Shape:
        return self.closed.curves.shape if self.closed else Shape.SHIFT

    @property
    def _mixes(self) -> bool:
        return self.closed is not None and self.closed.linear is not None

    def _game_bends_most(self, game: GameMap) -> bool:
        rows = self._rows
        own = rows.pushed(lambda points: self.share * game.transport(points))
        rest = rows.pushed(lambda points: self.transport(points) - own.points)
        return _unexplained(rows, own) >= _unexplained(rows, rest)


def bend(source: Measure, transport: Transport) -> float:
    """The share of the moved rows' variance that is no affine function of the source's."""
    rows = source[:MOVEMENT_ROWS]
    moved = rows.pushed(transport)
    return _unexplained(rows, moved) / (moved.variances.sum() or 1)


def _unexplained(rows: Measure, images: Measure) -> float:
    """The mean square of what the best affine function of the rows leaves of their images."""
    roots = np.sqrt(rows.probabilities)[:, None]
    units = np.sqrt(np.where(rows.variances > 0, rows.variances, 1))
    inputs, outputs = (
        roots * (rows.points - rows.mean) / units,
        roots * (images.points - images.mean),
    )
    return float(np.square(outputs - inputs @ np.linalg.lstsq(inputs, outputs)[0]).sum())
