"""The first, rigid alignment of a batch, by unbalanced entropic transport (Chizat et al., 2018).

    min over plans P of    ⟨P, |x − y|²⟩ + ε KL(P | p ⊗ q) + τ KL(P1 | p) + τ KL(Pᵀ1 | q)

At the price τ, rows on either side may stay behind. So a population without a counterpart does not
pull, and the batch follows the mean displacement of the others.
"""

import numpy as np
import torch
from torch import Tensor

from semidual.core.arrays import Array
from semidual.core.measure.measure import Measure
from semidual.core.measure.strata import representatives

ANCHORS = 600  # Rows of each sample that stand for it.
TAU, EPSILON = 0.4, 0.6  # Their ratio is for `labs` without their naive cells.
# They are in units of this share of the narrower sample's variance or, with many axes, of this
# share of the squared distance from a row to its nearest neighbour.
VARIANCE_SHARE, NEIGHBOUR_SHARE = 0.05, 0.3
SHIFTS, SINKHORN_STEPS = 16, 8
MOMENTUM = 0.7  # With few axes, each shift is a small part of the way.
FARTHEST = 60  # Times ε. It keeps the kernel above zero.


def unbalanced_shift(batch: Measure, reference: Measure, guess: Array) -> Array:
    """The shift nearest to a `guess` after which the plan moves the batch nowhere on average."""
    clouds = [representatives(m, min(len(m), ANCHORS)) for m in (batch, reference)]
    x, y = (torch.from_numpy(cloud - cloud.mean(axis=0)) for cloud in clouds)
    between_means = clouds[1].mean(axis=0) - clouds[0].mean(axis=0)
    if not (unit := min(_unit(x), _unit(y))):
        return np.asarray(between_means)
    offset = torch.from_numpy(guess - between_means)
    velocity = torch.zeros_like(offset)
    for _ in range(SHIFTS):
        ahead = offset + MOMENTUM * velocity
        sent, received = _marginals(torch.cdist(x + ahead, y).square_() / unit)
        velocity = received @ y - sent @ x - offset
        offset += velocity
    return np.asarray(between_means + offset.numpy())


def _unit(centred: Tensor) -> float:
    nearest = torch.cdist(centred, centred).fill_diagonal_(torch.inf).amin(dim=1).median()
    variance = centred.square().mean(dim=0).sum()
    return float(max(VARIANCE_SHARE * variance, NEIGHBOUR_SHARE * nearest**2))


def _marginals(costs: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's share of the plan, by Sinkhorn's iteration."""
    kernel = ((costs.min() - costs) / EPSILON).clamp_(min=-FARTHEST).exp_()
    v, power = torch.ones_like(costs[0]), -TAU / (TAU + EPSILON)
    for _ in range(SINKHORN_STEPS):
        u = (kernel @ v) ** power
        v = (u @ kernel) ** power
    sent, received = u * (kernel @ v), v * (u @ kernel)
    return sent / sent.sum(), received / received.sum()
