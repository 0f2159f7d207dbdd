"""Where to compute, and on how many threads."""

import os
import sys
import threading
from collections import Counter
from contextlib import ContextDecorator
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
