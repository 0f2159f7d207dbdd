"""The default estimator: the closed form and the game, blended and then finished.

(1 − share) × closed form + share × game  →  modes  →  margins
"""

from dataclasses import dataclass

import numpy as np

from semidual.core.choices import Direction, EstimatorName
from semidual.core.devices import one_thread
from semidual.core.estimators.affine import LINEAR
from semidual.core.estimators.closed_form import ClosedForm, capped, closed_form
from semidual.core.estimators.neural import Neural, Training
from semidual.core.estimators.priors import Shape
from semidual.core.fitting.margins import Margins, margins
from semidual.core.fitting.modes import gathering
from semidual.core.fitting.share import game_share
from semidual.core.maps.stages import Blend, Chain, Gather, Linear, Stage
from semidual.core.maps.transport import Transport
from semidual.core.measure.domain import Domain
from semidual.core.measure.measure import Measure
from semidual.core.measure.split import Sample

MOVEMENT_ROWS = 2000


@dataclass(frozen=True)
class Composition:
    """`tied` marks the columns whose ties the forward map could not break. `bend` is the mean
    square of its non-linear movement, over the target's variance."""

    transport: Transport
    estimator: EstimatorName
    is_gradient: bool
    tied: np.ndarray
    bend: float | None = None


@dataclass(frozen=True)
class Composite:
    """If the game plays `alone`, as in the paper, its map is returned as it is."""

    neural: Neural
    alone: bool = False

    def __call__(self, source: Sample, target: Sample) -> Transport:
        domains = Domain.of(source), Domain.of(target)
        return self.compose(self.train(source, target), source, target, domains).transport

    @property
    def plain(self) -> bool:
        return self.alone or not self.neural.request.selection

    def train(self, source: Sample, target: Sample) -> Training:
        if self.plain:
            return self.neural.train(source, target)
        closed, held_out = (
            closed_form(source.training, target.training),
            (source.validation, target.validation),
        )
        return self.neural.train(source, target, lambda game: game_share(game, closed, *held_out))

    @one_thread
    def compose(
        self, training: Training, source: Sample, target: Sample, domains: tuple[Domain, Domain]
    ) -> Composition:
        """Everything but the game is fitted on these samples."""
        game, untied = training.game, np.zeros(source.dim, bool)
        if game and (self.plain or (source.sampler and training.share == 1)):
            return Composition(game.transport, "neural", True, untied)
        if self.plain:
            return Composition(LINEAR(source, target), "linear", True, untied)

        x, y = capped(source), capped(target)
        closed = ClosedForm.fit(x, y) if training.share < 1 else None
        forward, last = _finished(_blend(closed, training, "forward"), x, y, domains)
        inverse, _ = _finished(_blend(closed, training, "inverse"), y, x, domains[::-1])
        transport, rows = Transport(forward, inverse), x[:MOVEMENT_ROWS]

        moved = rows.pushed(transport)
        by_game = rows.pushed(lambda p: training.share * game.transport(p) if game else 0 * p)
        rest = Measure(moved.points - by_game.points, rows.weights)
        shape = max(closed.curves.shape if closed else Shape.SHIFT, last.shape)
        mixes = closed is not None and closed.linear is not None
        estimator: EstimatorName = "linear" if mixes or shape == Shape.GAIN else "mean_shift"
        if shape == Shape.BEND:
            estimator = "quantile"
        if game and (shape < Shape.BEND or _bend(rows, by_game) >= _bend(rows, rest)):
            estimator = "neural"

        # Curves are a gradient, and so is a linear map. One after the other, they are not.
        bent_then_mixed = closed is not None and mixes and closed.curves.shape == Shape.BEND
        finish = {type(stage) for stage in forward.stages[1:]}
        amended = bool(finish & {Gather, Linear} or (finish and (game or mixes)))
        bend = _bend(rows, moved) / (y.variances.sum() or 1)
        return Composition(transport, estimator, not (bent_then_mixed or amended), last.tied, bend)


def _blend(closed: ClosedForm | None, training: Training, direction: Direction) -> Stage:
    stages: list[Stage] = [getattr(p.transport, direction) for p in (closed, training.game) if p]
    return stages[0] if len(stages) == 1 else Blend(stages[0], stages[1], training.share)


def _finished(
    blend: Stage, start: Measure, end: Measure, domains: tuple[Domain, Domain]
) -> tuple[Chain, Margins]:
    stages, moved = [blend], start.pushed(blend.move)
    if gather := gathering(moved, end):
        stages, moved = [blend, gather], moved.pushed(gather.move)
    last = margins(start, moved, end, domains)
    return Chain([*stages, *last.stages]), last


def _bend(rows: Measure, images: Measure) -> float:
    """The mean square of what an affine function of the rows leaves of their images."""
    roots = np.sqrt(rows.probabilities)[:, None]
    inputs = (
        roots * (rows.points - rows.mean) / np.sqrt(np.where(rows.variances > 0, rows.variances, 1))
    )
    outputs = roots * (images.points - images.mean)
    return float(np.square(outputs - inputs @ np.linalg.lstsq(inputs, outputs)[0]).sum())
