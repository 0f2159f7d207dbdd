"""A map's file: safetensors, with JSON metadata that says how its arrays make up stages."""

import hashlib
import json
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor, nn

from semidual.core.arrays import Array
from semidual.core.errors import InvalidInput
from semidual.core.maps import early_formats, stages
from semidual.core.maps.stages import Stage
from semidual.core.maps.transport import Transport
from semidual.core.reports import MapInfo

FORMAT_VERSION = 3
STAGES = {
    name: stage
    for name, stage in vars(stages).items()
    if isinstance(stage, type) and issubclass(stage, Stage)
}

Arrays = dict[str, np.ndarray]


def write(transport: Transport, units: Transport, ranges: Array, info: MapInfo) -> bytes:
    arrays: Arrays = {"ranges": np.ascontiguousarray(ranges)}
    chains = [transport.forward, transport.inverse, units.forward, units.inverse]
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "chains": json.dumps([_described(chain, arrays) for chain in chains]),
        "info": info.model_dump_json(),
    }
    return safetensors.numpy.save(arrays, metadata)


@torch.inference_mode(False)  # Tensors that are made in that mode cannot be differentiated through.
def read(data: bytes) -> tuple[Transport, Transport, Array, MapInfo]:
    try:
        arrays = safetensors.numpy.load(data)
        # The library reads metadata only from paths. It is in the header, after its length.
        metadata = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]
        if (version := int(metadata["format_version"])) <= FORMAT_VERSION:
            if version < 3:
                transport, units = early_formats.read(arrays, json.loads(metadata["transport"]))
            else:
                chains = _built(json.loads(metadata["chains"]), arrays)
                transport, units = Transport(*chains[:2]), Transport(*chains[2:])
            return transport, units, arrays["ranges"], MapInfo.model_validate_json(metadata["info"])
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InvalidInput("The file is not a whole Semidual map. Export it again.") from error
    raise InvalidInput(f"The map has format version {version}. Upgrade Semidual to open it.")


def _described(value: Any, arrays: Arrays) -> Any:
    """A stage, or one of its arguments, as JSON. Its tensors go into `arrays`, equal ones once."""
    match value:
        case Stage():
            arguments = {name: _described(v, arrays) for name, v in value.arguments.items()}
            if "stage" in arguments:  # That key is taken by the stage's own kind.
                arguments["stage_"] = arguments.pop("stage")
            return {"stage": type(value).__name__, **arguments}
        case nn.ModuleList():
            return [_described(stage, arrays) for stage in value]
        case Tensor():
            array = value.contiguous().numpy()
            content = f"{array.dtype}{array.shape}".encode() + array.tobytes()
            arrays[name := hashlib.sha256(content).hexdigest()[:16]] = array
            return {"array": name}
    return value


def _built(description: Any, arrays: Arrays) -> Any:
    match description:
        case {"stage": name, **arguments}:
            built = {str(key).removesuffix("_"): _built(v, arrays) for key, v in arguments.items()}
            return STAGES[name](**built)
        case list():
            return [_built(item, arrays) for item in description]
        case {"array": name}:
            return arrays[name]
    return description
