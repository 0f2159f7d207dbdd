"""One worker process. It runs one task at a time, and never forks, since CUDA cannot."""

import contextlib
import logging
import os
import signal
import sys
import threading
import time

import torch
from celery import signals
from sqlalchemy.exc import SQLAlchemyError
from threadpoolctl import threadpool_limits

from semidual.core.broker import TASK, Broker
from semidual.core.devices import fault
from semidual.core.settings import Settings
from semidual.core.spec.plugins import installed
from semidual.core.store import queue, workers
from semidual.core.store.database import Database
from semidual.core.store.models import new_id
from semidual.worker.device import take_seat
from semidual.worker.execution import execute
from semidual.worker.lease import Lease

GRACE_SECONDS = 6  # Docker kills a process 10 s after asking it to stop.

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, settings: Settings, device: str) -> None:
        self.id, self.settings, self.seat = new_id(), settings, take_seat(device)
        self.database, self.broker = Database(settings.database), Broker(settings.broker)
        self.plugins, self.stopping = installed(), threading.Event()
        self.lease: Lease | None = None

    def run(self, supervised: bool = False) -> None:
        """Work until SIGTERM or, if `supervised`, until the parent closes standard input."""
        threads = self.settings.threads or 1
        torch.set_num_threads(threads)
        threadpool_limits(threads, "blas")  # The last digits of a sum depend on the count.
        torch.set_flush_denormal(True)

        @self.broker.celery.task(name=TASK)  # type: ignore[untyped-decorator]
        def wake_up() -> None:
            self.run_next()

        signals.setup_logging.connect(lambda **_: None, weak=False)  # Keeps Celery off the logs.
        signals.worker_shutting_down.connect(lambda **_: self.stopping.set(), weak=False)
        threading.Thread(target=self._attend, daemon=True).start()
        if supervised:
            threading.Thread(target=_stop_with_parent, daemon=True).start()
        log.info("Worker %s is ready on %s.", self.id, self.seat.description)
        options = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
        try:
            self.broker.celery.Worker(
                hostname=self.id, pool="solo", quiet=True, redirect_stdouts=False, **options
            ).start()
        finally:
            self._sign_out()

    def run_next(self) -> None:
        if self.stopping.is_set():
            return
        with self.database.write() as session:
            claim = queue.claim(session)
        if claim is None:
            return
        with Lease(self.database, claim, self.settings, self.stopping) as self.lease:
            execute(self.lease, self.seat.device)
        if trouble := fault(self.seat.device):  # It would use up every queued run's attempts.
            log.error("The worker exits, since %s", trouble)
            self._sign_out()
            os._exit(1)
        with contextlib.suppress(Exception):  # Otherwise the API's next sweep sends it.
            self.broker.wake()

    def _attend(self) -> None:
        """Sign in until asked to stop, then make sure that the process ends in time."""
        while not self.stopping.is_set():
            try:
                with self.database.write() as session:
                    workers.sign_in(session, self.id, self.seat.description, self.plugins)
            except SQLAlchemyError as error:
                log.warning("The database cannot be reached: %s", error)
            self.stopping.wait(workers.SIGN_IN_SECONDS)
        time.sleep(GRACE_SECONDS)
        # The run is in a stretch with no steps, or Celery is waiting for a dead broker.
        with contextlib.suppress(queue.LeaseLost, SQLAlchemyError):
            if self.lease:
                self.lease.write(queue.release)
        self._sign_out()
        os._exit(0)

    def _sign_out(self) -> None:
        with contextlib.suppress(SQLAlchemyError), self.database.write() as session:
            workers.sign_out(session, self.id)


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
