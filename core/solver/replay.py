"""Takes a step in each of a round's trials at once, on a GPU.

A GPU finishes each of a step's small operations long before Python can start the next. So they are
recorded once, as a CUDA graph with a branch for each trial, and then replayed.
"""

import threading
from functools import cache

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from semidual.core.solver.game import Arguments, State, Step

Results = list[tuple[State, Tensor]]

_recording = threading.Lock()  # A process can record only one graph at a time.


class Replay:
    """Its results last until its next call."""

    def __init__(self, step: Step, device: torch.device) -> None:
        self.step, self.device, self.graph = step, device, torch.cuda.CUDAGraph()
        self.inputs: list[Tensor] = []
        self.results: Results = []

    def __call__(self, trials: list[Arguments]) -> Results:
        with torch.cuda.device(self.device):
            if not self.results:
                self._record(tree_map(torch.clone, trials))
            torch._foreach_copy_(self.inputs, tree_leaves(trials))
            self.graph.replay()
        return self.results

    def _record(self, trials: list[Arguments]) -> None:
        self.inputs, trunk = tree_leaves(trials), _stream(self.device, -1)
        with _recording, torch.autograd.set_multithreading_enabled(False):
            self._branched(trials)  # The libraries set themselves up on first use.
            with torch.cuda.graph(self.graph, stream=trunk, capture_error_mode="thread_local"):
                self.results = self._branched(trials)

    def _branched(self, trials: list[Arguments]) -> Results:
        trunk, results = torch.cuda.current_stream(), []
        branches = [_stream(self.device, number) for number in range(len(trials))]
        try:
            for branch, arguments in zip(branches, trials, strict=True):
                branch.wait_stream(trunk)
                with torch.cuda.stream(branch):
                    results.append(self.step(*arguments))
        finally:  # A recording cannot end with a loose branch, even when it is interrupted.
            for branch in branches[: len(results) + 1]:
                trunk.wait_stream(branch)
        return results


@cache
def _stream(device: torch.device, number: int) -> torch.cuda.Stream:
    """They are reused, since each keeps a workspace of its own."""
    return torch.cuda.Stream(device)
