"""The default estimator: the closed form and the game, blended and then finished."""

from dataclasses import dataclass

from semidual.core.devices import one_thread
from semidual.core.estimators.closed_form import ClosedForm, capped, closed_form
from semidual.core.estimators.neural import Neural, Training
from semidual.core.fitting.composition import Composition, blended
from semidual.core.fitting.finish import Finish, finish
from semidual.core.fitting.share import game_worth
from semidual.core.maps.transport import Transport
from semidual.core.measure.domain import Domain
from semidual.core.measure.split import Sample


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
        """Without selection, nothing could say what share the game deserves."""
        return self.alone or not self.neural.request.selection

    def train(self, source: Sample, target: Sample) -> Training:
        if self.plain:
            return self.neural.train(source, target)
        closed = closed_form(source.training, target.training)
        held_out = source.validation, target.validation
        return self.neural.train(source, target, lambda game: game_worth(game, closed, *held_out))

    @one_thread
    def compose(
        self, training: Training, source: Sample, target: Sample, domains: tuple[Domain, Domain]
    ) -> Composition:
        """Everything but the game is fitted on these samples."""
        x, y, game, share = capped(source), capped(target), training.game, training.share
        closed = ClosedForm.fit(x, y) if share < 1 else None
        forward = inverse = Finish()
        # A game on fresh samples has seen more rows than a finish would.
        if not (self.plain or (source.sampler and share == 1)):
            blend = blended(closed, game, share)
            forward = finish(x, x.pushed(blend.forward.move), y, domains)
            inverse = finish(y, y.pushed(blend.inverse.move), x, domains[::-1])
        return Composition(x, closed, game, share, forward, inverse, training.is_affine)
