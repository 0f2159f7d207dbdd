"""The `solver` part of a spec."""

from dataclasses import asdict, replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from semidual.core.choices import Preset, Side
from semidual.core.solver.settings import PRESETS, Networks, Optimizer, Request
from semidual.core.spec.fields import Count, Name, Strict, Widths

Rate = Annotated[float, Field(gt=0, le=1e9)]

GAMES = ("composite", "neural")
CLOSED_FORMS = ("closed_form", "constant", "entropic", "linear", "mean_shift", "quantile")


class Solver(Strict):
    """A preset, and overrides of it. What stays null is sized from each run's samples."""

    estimator: Name | None = None
    """In a study: a built-in estimator or a plug-in, of those that `GET /plugins` lists. Left out,
    it is `neural`, the game alone, on a benchmark, and `composite`, a fit's map, on datasets."""
    preset: Preset = "default"
    networks: Networks | None = None
    potential_widths: Widths | None = None
    """The potential's hidden layers."""
    map_widths: Widths | None = None
    """The amortised conjugate's hidden layers."""
    beta: Annotated[float, Field(ge=1e-12, le=1e6)] | None = None
    """The potential's strong convexity."""
    sharpness: Annotated[float, Field(ge=0.1, le=1000)] | None = None
    """How closely a maxout unit follows the true maximum."""
    potential_on: Side | Literal["auto"] | None = None
    optimizer: Optimizer | None = None
    potential_lr: Rate | None = None
    map_lr: Rate | None = None
    weight_decay: Annotated[float, Field(ge=0, le=100)] | None = None
    """Of the potential's squared terms."""
    sparsity: Annotated[float, Field(ge=0, le=100)] | None = None
    """How hard units that the samples do not support are pulled to zero."""
    anneal: bool | None = None
    """Warm the learning rates up, then lower them to zero."""
    steps: Count | None = None
    """Steps of the potential."""
    effort: Annotated[float, Field(gt=0, le=1000)] | None = None
    """Multiplies the number of steps that the solver would choose."""
    inner_steps: Annotated[int, Field(strict=True, ge=1, le=1000)] | None = None
    """Steps of the amortised conjugate for each step of the potential."""
    batch_size: Count | None = None
    correction: bool | None = None
    """Improve the amortised conjugate's guess by a Newton step before the potential sees it."""
    stratify: bool | None = None
    """Make every batch cover its cloud evenly."""
    smoothing: Annotated[float, Field(ge=0, le=100)] | None = None
    """Noise on the samples, in units of their spread over √N."""
    balance: bool | None = None
    """Train in coordinates where the linear map is the identity."""
    selection: bool | None = None
    """Use held-out rows to stop, to recover, and to compare with closed-form maps."""

    @model_validator(mode="after")
    def _only_the_game_has_settings(self) -> Self:
        given = self.model_dump(exclude={"estimator"}, exclude_defaults=True)
        if given and not self.plays_game:
            raise ValueError(f"{next(iter(given))} applies only to {' and '.join(GAMES)}")
        return self

    @property
    def plays_game(self) -> bool:
        return self.estimator in (None, *GAMES)

    def fill_in(self, defaults: Request) -> None:
        for name, value in asdict(defaults).items():
            if self.plays_game and getattr(self, name) is None:
                setattr(self, name, value)

    def request(self) -> Request:
        given = self.model_dump(exclude={"estimator", "preset"}, exclude_none=True)
        given.update((key, tuple(v)) for key, v in list(given.items()) if isinstance(v, list))
        return replace(PRESETS[self.preset], **given)
