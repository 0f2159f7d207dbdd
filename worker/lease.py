"""Holds a run while it executes: heartbeats, checkpoints, and news from outside."""

import ctypes
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from sqlalchemy.exc import SQLAlchemyError

from semidual.core.settings import Settings
from semidual.core.store import queue
from semidual.core.store.database import Database, is_disk_full

HEARTBEAT_SECONDS = 1
WORK_PER_SAVE = 10  # A very large checkpoint is saved so seldom that it takes a tenth of the time.
PATIENCE_SECONDS = 120  # How long a result waits for the database to come back.


class Stopping(Exception):
    """The worker was asked to shut down."""


class Lease:
    def __init__(
        self, database: Database, claim: queue.Claim, settings: Settings, stopping: threading.Event
    ) -> None:
        self.database, self.claim, self.settings, self.stopping = (
            database,
            claim,
            settings,
            stopping,
        )
        ids = {"experiment_id": claim.experiment_id, "run_id": claim.run_id}
        self.log = logging.LoggerAdapter(logging.getLogger(__name__), ids)
        self.progress, self.compiling = 0.0, False
        self._started = self._saved = time.monotonic()
        self._saving_took = 0.0
        self._lost, self._finished = threading.Event(), threading.Event()
        self._computing: int | None = None  # The thread that may be interrupted.
        self._guard = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self._beat, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()

    @property
    def seconds(self) -> float:
        """Over all attempts."""
        return self.claim.seconds + time.monotonic() - self._started

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Inside, losing the lease raises LeaseLost at once, in whichever phase the run is."""
        self._computing = threading.get_ident()
        try:
            yield
        finally:
            with self._guard:
                self._computing = None

    def monitor(self, progress: float, checkpoint: Callable[[], bytes]) -> None:
        """The trainer calls this before every step."""
        self.progress, stopping = progress, self.stopping.is_set()
        if self._lost.is_set():
            raise queue.LeaseLost
        interval = max(self.settings.checkpoint_seconds, WORK_PER_SAVE * self._saving_took)
        if (now := time.monotonic()) > self._saved + interval or stopping:
            try:
                self.write(queue.save_checkpoint, checkpoint())
            except SQLAlchemyError as error:
                self.log.warning("The checkpoint was not saved: %s", error)
            self._saved = time.monotonic()
            self._saving_took = self._saved - now
        if stopping:
            raise Stopping

    def on_compiling(self, waiting: bool) -> None:
        self.compiling = waiting

    def write(self, change: Callable[..., None], *arguments: Any) -> None:
        with self.database.write() as session:
            change(session, self.claim, *arguments)

    def write_patiently(self, change: Callable[..., None], *arguments: Any) -> None:
        """For the end of a run, which is too costly to lose to a database's restart."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return self.write(change, *arguments)
            except SQLAlchemyError as error:
                if is_disk_full(error) or time.monotonic() > deadline or self.stopping.wait(1):
                    raise

    def _beat(self) -> None:
        while not self._finished.wait(HEARTBEAT_SECONDS):
            try:
                self.write(queue.heartbeat, self.progress, self.seconds, self.compiling)
            except queue.LeaseLost:
                return self._interrupt()
            except SQLAlchemyError as error:
                self.log.warning("The heartbeat failed: %s", error)
        return None

    def _interrupt(self) -> None:
        self._lost.set()
        with self._guard:
            if self._computing is not None:
                thread, error = ctypes.c_ulong(self._computing), ctypes.py_object(queue.LeaseLost)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, error)
