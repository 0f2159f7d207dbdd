"""Where to compute, and on how many threads."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from semidual.core.errors import InvalidInput


def choose_device(name: str) -> torch.device:
    gpus = torch.cuda.device_count()
    known = ["auto", "cpu", *["cuda"][:gpus], *(f"cuda:{index}" for index in range(gpus))]
    if name not in known:
        raise InvalidInput(f"There is no device {name!r} here. Choose from {', '.join(known)}.")
    return torch.device(("cuda" if gpus else "cpu") if name == "auto" else name)


def usable_cores() -> int:
    """The cores that this process may run on, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    try:
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
    except (OSError, ValueError):  # There is no such file, or the quota is "max".
        return cores
    return max(min(cores, quota // period), 1)


@contextmanager
def one_thread() -> Iterator[None]:
    """Small networks gain nothing from more, and on a busy machine run many times slower."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
