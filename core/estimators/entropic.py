"""The entropic map (Pooladian and Niles-Weed, 2021), between Σ aᵢδ(xᵢ) and Σ bⱼδ(yⱼ):

    T(x) = Σⱼ wⱼ(x) yⱼ,    w(x) = softmax(⟨x, yⱼ⟩ / ε − gⱼ)

g minimises the smoothed semi-dual, Σᵢ aᵢ log Σⱼ exp(⟨xᵢ, yⱼ⟩ / ε − gⱼ) + Σⱼ bⱼgⱼ. The inverse is
the same from the other side, with fᵢ = log Σⱼ exp(⟨xᵢ, yⱼ⟩ / ε − gⱼ) − log aᵢ.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor

from semidual.core.maps.stages import Barycentre, Chain, Scale, Shift
from semidual.core.maps.transport import Transport
from semidual.core.measure.measure import Measure

BLOCK = 2**17  # Entries of the N × M matrix that exist at once; sized for the L2 cache.
MOST_ROWS = 20_000  # The time grows with N × M.
DEFAULT_EPSILON = 0.05  # Of the cost's standard deviation, as in OTT.
COST_ROWS = 2048  # On which that is measured.
ITERATIONS, TOLERANCE = 80, 0.02


def entropic(source: Measure, target: Measure) -> Transport:
    return next(entropic_path(source, target, [1]))


def entropic_path(
    source: Measure, target: Measure, multiples: Iterable[float]
) -> Iterator[Transport]:
    """The map at each multiple of the default ε. Each solution is the start of the next."""
    source, target = source[:MOST_ROWS], target[:MOST_ROWS]
    scale = np.sqrt(target.variances.sum()) or 1.0
    x, y = (torch.tensor((m.points - m.mean) / scale).float() for m in (source, target))
    a, b = (torch.tensor(measure.probabilities) for measure in (source, target))
    spread = (torch.cdist(x[:COST_ROWS], y[:COST_ROWS]).square() / 2).std().item() or 1

    def chain(start: Measure, points: Tensor, offsets: Tensor, end: Measure) -> Chain:
        barycentre = Barycentre(points.T / epsilon / scale, offsets.float(), points)
        return Chain([Shift(-start.mean), barycentre, Scale(np.array([scale])), Shift(end.mean)])

    potential = y.square().sum(dim=1).double() / 2
    for multiple in multiples:
        epsilon = multiple * DEFAULT_EPSILON * spread
        f, g = _dual(x, a, y.T / epsilon, b, potential / epsilon - b.log())
        potential = (g + b.log()) * epsilon
        yield Transport(chain(source, y, -g, target), chain(target, x, -f, source))


def _dual(x: Tensor, a: Tensor, slopes: Tensor, b: Tensor, g: Tensor) -> tuple[Tensor, Tensor]:
    """f and g, by L-BFGS from this g."""
    # In these units, a gradient step of length one is about one Sinkhorn iteration.
    units, rows = (len(b) * b).sqrt(), max(16, BLOCK // len(b))
    scaled, log_sums = g * units, torch.empty_like(a)

    @torch.no_grad()
    def objective() -> Tensor:
        offsets, mass = -(scaled / units).float(), x.new_zeros(len(b))
        for block, shares, out in zip(*(t.split(rows) for t in (x, a, log_sums)), strict=True):
            logits = torch.addmm(offsets, block, slopes)
            weights = logits.softmax(dim=1)
            out.copy_(logits.amax(dim=1) - weights.amax(dim=1).log())
            mass.addmv_(weights.T, shares.float())
        scaled.grad = len(b) * (b - mass) / units
        return len(b) * (a @ log_sums + b @ (scaled / units))

    torch.optim.LBFGS(
        [scaled], max_iter=ITERATIONS, tolerance_grad=TOLERANCE, line_search_fn="strong_wolfe"
    ).step(objective)
    objective()
    return log_sums - a.log(), scaled / units
