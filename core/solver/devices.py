"""Where to train."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from semidual.core.errors import InvalidInput


def choose_device(name: str) -> torch.device:
    gpus = torch.cuda.device_count()
    known = ["auto", "cpu", *["cuda"][:gpus], *(f"cuda:{index}" for index in range(gpus))]
    if name not in known:
        raise InvalidInput(f"There is no device {name!r} here. Choose from {', '.join(known)}.")
    return torch.device(("cuda" if gpus else "cpu") if name == "auto" else name)


@contextmanager
def one_thread() -> Iterator[None]:
    """Small networks gain nothing from more, and on a busy machine run many times slower."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
