"""The sweep: takes runs back from dead workers, and wakes workers for queued runs.

Only this class talks to the broker, on a thread of its own, so a dead broker delays no request.
Several API processes may sweep at once.
"""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from semidual.core.broker import Broker
from semidual.core.settings import Settings
from semidual.core.store import queue, workers
from semidual.core.store.database import Database

SWEEP_SECONDS = 1
MAINTENANCE_SECONDS = 5
GRACE_SECONDS = 5

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.database, self.settings, self.broker = database, settings, Broker(settings.broker)
        self.broker_is_up = False
        self._news, self._stopped = threading.Event(), threading.Event()
        self._maintained = self._swept = self._reachable_since = -float("inf")

    def start(self) -> None:
        self._attempt(self._maintain)  # Before any worker connects, as first connections race.
        threading.Thread(target=self._loop, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._news.set()

    def notify(self) -> None:
        """Runs were just committed."""
        self._news.set()

    def _loop(self) -> None:
        while not self._stopped.is_set():
            self._news.clear()
            for duty in (self._expire, self._maintain, self._wake):
                self._attempt(duty)
            self._news.wait(SWEEP_SECONDS)

    def _attempt(self, duty: Callable[[], None]) -> None:
        try:
            duty()
        except Exception as error:  # Whatever is down now, the next sweep tries again.
            log.warning("The sweep failed: %s: %s", type(error).__name__, error)

    def _expire(self) -> None:
        settings, expired = self.settings, list[Any]()
        with self.database.write() as session:
            session.connection()
            if self._heartbeats_had_time():
                expired += queue.expire_leases(
                    session, settings.lease_seconds, settings.max_attempts
                )
        for run_id, experiment_id in expired:
            log.warning(
                "A lease expired.", extra={"run_id": run_id, "experiment_id": experiment_id}
            )

    def _heartbeats_had_time(self) -> bool:
        """Called on reaching the database. While it was away, no heartbeat could arrive either."""
        if (now := time.monotonic()) > self._swept + GRACE_SECONDS:
            self._reachable_since = now
        self._swept = now
        return now > self._reachable_since + GRACE_SECONDS

    def _maintain(self) -> None:
        if not self.broker_is_up or time.monotonic() > self._maintained + MAINTENANCE_SECONDS:
            try:
                self.broker.maintain()
            except Exception:
                self.broker_is_up = False
                raise
            self.broker_is_up, self._maintained = True, time.monotonic()

    def _wake(self) -> None:
        with self.database.read() as session:
            wanted = queue.count_claimable(session, most=max(workers.alive(session), 1))
        if wanted and self.broker_is_up:
            self.broker.wake(wanted)
