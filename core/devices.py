"""Where to compute, and on how many threads."""

import os
import sys
import threading
from collections import Counter
from contextlib import ContextDecorator
from pathlib import Path

import torch

from semidual.core.errors import InvalidInput


def check_device(name: str) -> None:
    gpus = torch.cuda.device_count()
    known = ["auto", "cpu", *["cuda"][:gpus], *(f"cuda:{index}" for index in range(gpus))]
    if name not in known:
        raise InvalidInput(f"There is no device {name!r} here. Choose from {', '.join(known)}.")


def choose_device(name: str) -> tuple[torch.device, str | None]:
    """The device, or else the CPU and the reason. torch also counts GPUs that it cannot use."""
    check_device(name)
    if name == "auto":
        name = "cuda" if torch.cuda.device_count() else "cpu"
    trouble = fault(torch.device(name))
    return torch.device("cpu" if trouble else name), trouble


def fault(device: torch.device) -> str | None:
    """Why a real kernel fails there, if it does. After some errors, all of them do."""
    try:
        square = torch.ones(2, 2, device=device)
        (square @ square).sum().item()
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
        return f"{device} cannot be used: {str(error).strip().splitlines()[0]}"
    return None


def usable_cores() -> int:
    """The cores that this process may run on, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    try:
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
    except (OSError, ValueError):  # There is no such file, or the quota is "max".
        return cores
    return max(min(cores, quota // period), 1)


class _OneThread(ContextDecorator):
    """Small networks gain nothing from more, and on a busy machine run many times slower.

    A new thread inherits the count that was set last. So that threads which overlap here do not
    take one for the caller's choice, only the first of them reads it.
    """

    def __init__(self) -> None:
        self.lock, self.outside = threading.Lock(), 1
        self.inside: Counter[int] = Counter()  # How often each thread has entered.

    def __enter__(self) -> None:
        with self.lock:
            count = torch.get_num_threads()
            if not self.inside:
                self.outside = count
            self.inside[threading.get_ident()] += 1
            torch.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.inside -= Counter([threading.get_ident()])
            if threading.get_ident() not in self.inside:
                torch.set_num_threads(self.outside)


one_thread = _OneThread()
