"""Reads map files of formats 1 and 2: two charts, and perhaps two networks.

Format 2 may hold a second such map under `narrow`, which moves the axes after its `wide` ones.
"""

from typing import Any

import numpy as np
import torch

from semidual.core.maps.stages import Splice
from semidual.core.maps.transport import GameMap, Transport, in_units, through
from semidual.core.measure.coordinates import Chart, Coordinates
from semidual.core.solver.networks import Players, Weights
from semidual.core.solver.settings import Architecture


def read(arrays: dict[str, np.ndarray], values: dict[str, Any]) -> tuple[Transport, Transport]:
    """The map, and the change to the units of its cost."""
    transport, _ = _part(arrays, values, "")
    if narrow := values.get("narrow"):
        detail, coordinates = _part(arrays, narrow, "narrow.")
        axes, p, q = slice(narrow["wide"], narrow["active"]), coordinates.source, coordinates.target
        transport = Transport(
            Splice(transport.forward, detail.forward, q.encoder[:, axes], q.decoder[axes]),
            Splice(transport.inverse, detail.inverse, p.encoder[:, axes], p.decoder[axes]),
        )
    units = in_units(arrays["units"])
    return transport.within(units), units


def _part(
    arrays: dict[str, np.ndarray], values: dict[str, Any], prefix: str
) -> tuple[Transport, Coordinates]:
    def chart(side: str) -> Chart:
        return Chart(*(arrays[f"{prefix}{side}.{name}"] for name in ("mean", "encoder", "decoder")))

    def weights(network: str) -> Weights:
        start = f"{prefix}{network}."
        return {
            name.removeprefix(start).replace(".", "_"): torch.tensor(array)
            for name, array in arrays.items()
            if name.startswith(start)
        }

    coordinates = Coordinates(chart("source"), chart("target"), values["scale"], values["active"])
    if not (architecture := values.get("architecture")):
        return through(coordinates), coordinates
    potential_on = architecture.pop("potential_on")
    players = Players(Architecture(**architecture), weights("potential"), weights("map"))
    return GameMap(coordinates, players, potential_on).transport, coordinates
