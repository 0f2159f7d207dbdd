"""Refuses networks that would not fit in memory, before any is built."""

import math
from itertools import pairwise

from semidual.core.limits import Limits
from semidual.core.solver.settings import Request
from semidual.core.solver.sizing import Sizing, size


def check_footprint(request: Request, dim: int, limits: Limits) -> None:
    sizing = size(request, dim, math.inf, math.inf)
    limits.check("max_batch_size", sizing.hyperparameters.batch_size, "solver.batch_size")
    limits.check("max_network_parameters", _weights(sizing, dim), "Weights from these widths")
    limits.check("max_activation_bytes", _activations(sizing, dim), "Bytes for batch_size × widths")


def _weights(sizing: Sizing, dim: int) -> int:
    """Roughly the weights of both networks, or SOAP's square matrices if those are larger."""
    architecture, soap = sizing.architecture, sizing.hyperparameters.optimizer == "soap"
    layers = [
        *pairwise((dim, *architecture.map_widths, dim)),
        *pairwise(architecture.potential_widths),
    ]
    layers += [(dim, 2 * width) for width in architecture.potential_widths]
    return sum(max(a, b) ** 2 if soap else a * b for a, b in layers)


def _activations(sizing: Sizing, dim: int) -> int:
    """Roughly the bytes that a step keeps for its gradients. A maxout unit has several parts."""
    architecture = sizing.architecture
    units = sum(architecture.map_widths) + 4 * sum(architecture.potential_widths) + 3 * dim
    return 20 * sizing.hyperparameters.batch_size * units
