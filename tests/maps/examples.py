"""A small map around each kind of stage, and the stored maps."""

import numpy as np
import torch

import semidual
from semidual.core.maps import stages
from semidual.core.maps.map import Map
from semidual.core.maps.transport import AS_GIVEN, Transport, in_units, shift
from semidual.core.solver.networks import Players
from semidual.core.solver.settings import Architecture
from tests.fixtures import FIRST_MAP, FIXTURES

DIM = 3
RNG = np.random.default_rng(0)
POINTS = RNG.normal(size=(200, DIM)).astype(np.float32).astype(float)
STORED = {p.name: semidual.load(p / "map.safetensors") for p in sorted(FIXTURES.glob("format-*"))}


def normal(*shape):
    return RNG.normal(size=shape)


def networks(kind, player):
    """Both families, on all axes and on some, with weights that are well away from their start."""
    for family, active in [("maxout", DIM), ("paper", DIM - 1)]:
        architecture = Architecture(family, (6, 5, 4), (7, 5), beta=0.1, sharpness=3)
        weights = Players.initial(architecture, active).weights[player]
        weights = {
            name: w + 0.3 * torch.tensor(normal(*w.shape)).float() for name, w in weights.items()
        }
        yield kind.of(architecture, active, weights)


def local():
    return stages.Local(
        slopes=normal(DIM, 4),
        offsets=normal(4),
        centres=normal(4, DIM),
        shifts=0.2 * normal(4, DIM),
        stretches=0.1 * normal(4, DIM),
        reach=np.ones(DIM),
        floor=np.array([-np.inf, -1, 0]),
        ramp=np.ones(DIM),
    )


def monotone(knots):
    """Some points lie on a knot, at which the curve jumps."""
    inputs = np.sort(POINTS[:knots].T)
    inputs[:, 1:2] = inputs[:, :1]
    return stages.Monotone(inputs, np.sort(normal(DIM, knots)), np.abs(normal(DIM, 2)))


SCALE, LINEAR = stages.Scale(normal(DIM)), stages.Linear(normal(DIM, DIM))
LOW, HIGH = np.array([0, np.nan, -1]), np.array([np.nan, 0.5, 1])
EXAMPLES = {
    "Chain": [stages.Chain(), stages.Chain([SCALE, LINEAR])],
    "Shift": [stages.Shift(normal(DIM))],
    "Scale": [SCALE],
    "Linear": [LINEAR],
    "Gradient": list(networks(stages.Gradient, 0)),
    "Amortised": list(networks(stages.Amortised, 1)),
    "Splice": [stages.Splice(SCALE, LINEAR, normal(DIM, 1), normal(1, DIM))],
    "Barycentre": [
        stages.Barycentre(*(torch.tensor(normal(*s)).float() for s in [(DIM, 9), [9], (9, DIM)]))
    ],
    "Blend": [stages.Blend(SCALE, LINEAR, 0.3)],
    "Monotone": [monotone(knots) for knots in (1, 8, 13)],
    "Snap": [stages.Snap(LOW, HIGH, np.array([LOW, POINTS[0]]))],
    "Gather": [stages.Gather(np.vstack([POINTS[0], 2 * normal(3, DIM)]), *[np.full(4, 0.5)] * 2)],
    "Local": [local()],
    "Undo": [stages.Undo(local(), 6)],
    "Elementwise": [
        stages.Chain([stages.Scale(np.array([0.2])), stages.Elementwise(name)])
        for name in stages.FUNCTIONS
    ],
}


def map_of(stage, offset=0.0, units=1.0):
    """The stage as both directions, for data like `POINTS` × `units` + `offset`."""
    offset, units = np.full(DIM, offset), np.full(DIM, units)
    transport = Transport(stage, stage).within(shift(-offset).then(in_units(units)))
    ranges = np.array([[offset - 3 * units, offset + 3 * units]] * 2)
    info = FIRST_MAP.info.model_copy(update={"dim": DIM, "columns": ["a", "b", "c"]})
    return Map(transport, AS_GIVEN, ranges, info)
