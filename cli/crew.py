"""The workers of `semidual serve`, as its child processes."""

import logging
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from semidual.core.settings import Settings

STOP_SECONDS = 9
FEWEST_MISSED_PULSES = 10  # Loading a library can stop a worker's threads for some seconds.

log = logging.getLogger(__name__)


class Crew:
    """Keeps workers alive, and replaces those that die or freeze.

    A worker stops when its standard input closes, so it cannot outlive this process, however
    that ends. It has a session of its own, so that Ctrl-C reaches it only this way. Its pulse is
    the time of a file, since a frozen worker may hold the database's lock.
    """

    def __init__(self, settings: Settings, workers: int, device: str, threads: int) -> None:
        counts = dict.fromkeys(
            ("SEMIDUAL_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads)
        )
        self.environment = os.environ | counts | {"SEMIDUAL_DATA_DIR": str(settings.data_dir)}
        self.environment.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # Idle threads must not spin.
        self.device, self.patience = device, max(settings.lease_seconds, FEWEST_MISSED_PULSES)
        self.stopped, self.folder = threading.Event(), tempfile.TemporaryDirectory()
        pulses = (Path(self.folder.name, str(number)) for number in range(workers))
        self.keepers = [threading.Thread(target=self._keep, args=[p], daemon=True) for p in pulses]
        for keeper in self.keepers:
            keeper.start()

    def stop(self) -> None:
        self.stopped.set()
        for keeper in self.keepers:
            keeper.join()
        self.folder.cleanup()

    def _keep(self, pulse: Path) -> None:
        command = [sys.executable, "-P", "-m", "semidual.cli.main", "worker", "--supervised"]
        command += ["--device", self.device, "--pulse", str(pulse)]
        while not self.stopped.is_set():
            pulse.touch()
            with subprocess.Popen(
                command, stdin=subprocess.PIPE, env=self.environment, start_new_session=True
            ) as process:
                self._watch(process, pulse)
                process.kill()

    def _watch(self, process: subprocess.Popen[bytes], pulse: Path) -> None:
        """Returns when the worker has ended, or must be killed."""
        missed, last = 0, 0  # Pulses are counted and not timed, since the machine may sleep.
        while not self.stopped.wait(1):
            if process.poll() is not None:
                return log.warning(
                    "A worker ended with status %d, and is replaced.", process.returncode
                )
            latest = pulse.stat().st_mtime_ns
            missed, last = missed + 1 if latest == last else 0, latest
            if missed > self.patience:
                return log.warning("A worker froze, and is replaced.")
        process.terminate()
        try:
            process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            log.warning("A worker did not stop in time, and is killed.")
        return None
