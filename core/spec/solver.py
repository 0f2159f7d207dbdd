"""The `solver` part of a spec."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from semidual.core.choices import Preset, Side
from semidual.core.solver.settings import PRESETS, Networks, Optimizer, Request
from semidual.core.spec.fields import Count, Strict, Widths

Rate = Annotated[float, Field(gt=0, le=1e9)]


class Solver(Strict):
    """A preset, and overrides of it. What stays null is sized from each run's samples."""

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

    def request(self) -> Request:
        given = self.model_dump(exclude={"preset"}, exclude_none=True)
        given.update((key, tuple(v)) for key, v in list(given.items()) if isinstance(v, list))
        return replace(PRESETS[self.preset], **given)
