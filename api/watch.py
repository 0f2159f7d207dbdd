"""Follows experiments for all event streams together, so that many cost about as much as one."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import AsyncGenerator

from anyio import to_thread
from sqlalchemy.exc import SQLAlchemyError

from semidual.core.store import summaries
from semidual.core.store.database import Database
from semidual.core.store.summaries import Summary

POLL_SECONDS = 0.25
REST = 20  # Times as long as a poll took, is the least time before the next.
MOST_REST_SECONDS = 2

log = logging.getLogger(__name__)


class Watch:
    def __init__(self, database: Database) -> None:
        self.database, self.followers = database, Counter[str]()
        self.polling: asyncio.Task[dict[str, Summary | None]] | None = None
        self.rest = POLL_SECONDS

    async def follow(self, id_: str) -> AsyncGenerator[Summary]:
        """The experiment at every poll, until it is deleted."""
        self.followers[id_] += 1
        try:
            while True:
                if self.polling is None or self.polling.done():
                    self.polling = asyncio.create_task(self._poll())
                if id_ in (found := await asyncio.shield(self.polling)):
                    if (summary := found[id_]) is None:
                        return
                    yield summary
        finally:
            self.followers -= Counter([id_])

    async def _poll(self) -> dict[str, Summary | None]:
        await asyncio.sleep(self.rest)
        try:
            return await to_thread.run_sync(self._read, list(self.followers))
        except SQLAlchemyError as error:
            log.warning("Experiments cannot be followed: %s", error)
            return {}

    def _read(self, ids: list[str]) -> dict[str, Summary | None]:
        start = time.thread_time()
        with self.database.read() as session:
            found = {summary.id: summary for summary in summaries.of_ids(session, ids)}
        self.rest = min(max(REST * (time.thread_time() - start), POLL_SECONDS), MOST_REST_SECONDS)
        return {id_: found.get(id_) for id_ in ids}
