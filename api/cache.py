"""The maps used most recently, up to a total size."""

import contextlib
import threading

from cachetools import LRUCache

from semidual.core.maps.map import Map
from semidual.core.store import maps
from semidual.core.store.database import Database

SMALLEST_MAP_BYTES = 2**16  # The objects around a map's numbers take about this much.


class MapCache:
    def __init__(self, database: Database, capacity: int) -> None:
        self.database, self.lock = database, threading.Lock()
        self.entries: LRUCache[str, tuple[Map, int]] = LRUCache(capacity, lambda entry: entry[1])

    def get(self, id_: str) -> Map:
        with self.database.read() as session:
            stored = maps.get(session, id_)  # Every time, since another process may delete it.
            with self.lock:
                if id_ in self.entries:
                    return self.entries[id_][0]
            data = maps.file(session, stored)
        learned = Map.from_bytes(data)
        with self.lock, contextlib.suppress(ValueError):  # A map may exceed the whole cache.
            self.entries[id_] = learned, max(len(data), SMALLEST_MAP_BYTES)
        return learned
