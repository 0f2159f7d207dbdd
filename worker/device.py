"""A worker's device. Workers that share a machine take its GPUs in turn."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

import torch
from filelock import BaseFileLock, FileLock, Timeout

from semidual.core.devices import choose_device

LOCKS = Path.home() / ".cache" / "semidual"  # In Compose, this is a volume that workers share.


@dataclass(frozen=True)
class Seat:
    """`description` names the device, and says why if it is not the one that was asked for."""

    device: torch.device
    description: str
    lock: BaseFileLock | None = None


def take_seat(name: str) -> Seat:
    lock, gpus = None, torch.cuda.device_count()
    if name in ("auto", "cuda") and gpus > 1:
        number, lock = _first_free_seat()
        name = f"cuda:{number % gpus}"
    device, trouble = choose_device(name)
    return Seat(device, f"{device}, since {trouble}" if trouble else str(device), lock)


def _first_free_seat() -> tuple[int, BaseFileLock]:
    """It is held until the process ends."""
    for number in count():
        lock = FileLock(LOCKS / f"worker-{number}.lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        return number, lock
    raise AssertionError
