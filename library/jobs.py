"""Where a call with no service trains, and how it shows its progress."""

import sys
import warnings
from typing import Self

from tqdm import tqdm

from semidual.core.devices import choose_device
from semidual.core.solver.trainer import Job

BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left{postfix}"


class Jobs:
    """One bar for so many runs. Unless `progress` says, it shows in terminals and notebooks."""

    def __init__(self, runs: int, device: str, progress: bool | None) -> None:
        self.device, trouble = choose_device(device)
        if trouble:
            warnings.warn(f"Training on the CPU, since {trouble}.", stacklevel=3)
        if progress is None:
            progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self._bar = tqdm(total=runs, disable=not progress, bar_format=BAR, smoothing=0, miniters=0)
        self._started = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None:
            self._reach(self._started)
        self._bar.close()

    def start(self, description: str) -> Job:
        """The next run's job. All earlier runs then count as done."""
        done, self._started = self._started, self._started + 1
        self._reach(done)
        self._bar.set_description_str(description)
        return Job(self.device, lambda share, _: self._reach(done + share), None, self._compiling)

    def _compiling(self, waiting: bool) -> None:
        self._bar.set_postfix_str("compiling the solver once for this shape" if waiting else "")

    def _reach(self, runs: float) -> None:
        self._bar.n = runs
        self._bar.update(0)  # It redraws ten times a second at most.
