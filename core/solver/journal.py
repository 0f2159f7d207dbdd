"""What a run needs to survive an interruption.

A run is deterministic, so it resumes by starting over with the journal of its weights: finished
rounds are looked up, and the interrupted one goes on from its step.
"""

import json
from typing import Any, TypedDict

import safetensors.torch
import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_leaves

from semidual.core.choices import Side

LAYOUT = 2  # Of a checkpoint's entries. Raise it when a state or a step changes.


class CurvePoint(TypedDict):
    step: int
    objective: float
    potential_on: Side


class Journal:
    """A checkpoint of another `plan`, as after an upgrade, is of no use: the run then restarts."""

    def __init__(self, plan: str, checkpoint: bytes | None) -> None:
        self.curve_key = f"curve of {plan}, in layout {LAYOUT}"
        self.entries: dict[str, Tensor] = {}
        self.curve: list[CurvePoint] = []
        if checkpoint and self.curve_key in (entries := safetensors.torch.load(checkpoint)):
            self.curve = json.loads(entries.pop(self.curve_key).numpy().tobytes())
            self.entries = entries

    def keep(self, name: str, tree: Any) -> None:
        """A tree is lists, tuples and dictionaries, with tensors for leaves."""
        self.entries |= _named(name, tree)

    def recall[Tree](self, name: str, like: Tree) -> Tree | None:
        """What was kept under that name, in the shape of `like` and on its device."""
        leaves, shape = tree_flatten(like)
        if f"{name}/0" not in self.entries:
            return None
        found = [self.entries.pop(f"{name}/{i}") for i in range(len(leaves))]
        tree: Tree = shape.unflatten(
            kept.to(leaf.device, copy=True) for kept, leaf in zip(found, leaves, strict=True)
        )
        return tree

    def checkpoint(self, name: str, tree: Any) -> bytes:
        """All that was kept, and this too."""
        curve = torch.tensor(list(json.dumps(self.curve).encode()), dtype=torch.uint8)
        entries = self.entries | _named(name, tree) | {self.curve_key: curve}
        copies = {key: tensor.to("cpu", copy=True).contiguous() for key, tensor in entries.items()}
        return safetensors.torch.save(copies)


def _named(name: str, tree: Any) -> dict[str, Tensor]:
    return {f"{name}/{i}": leaf for i, leaf in enumerate(tree_leaves(tree))}
