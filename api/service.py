"""What the routes share, and how they ask for it."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

from anyio import CapacityLimiter
from fastapi import Depends, Query, Request

from semidual.api.dispatcher import Dispatcher
from semidual.api.watch import Watch
from semidual.core.limits import Limits
from semidual.core.maps.map import Map
from semidual.core.settings import Settings
from semidual.core.store import maps
from semidual.core.store.database import Database

SMALL_TABLE_BYTES = 2**23
SMALLEST_MAP_BYTES = 2**16  # The objects around a map's numbers take about this much.


class MapCache:
    """The maps used most recently, up to a total size."""

    def __init__(self, database: Database, capacity: int) -> None:
        self.database, self.capacity = database, capacity
        self.entries: OrderedDict[str, tuple[Map, int]] = OrderedDict()
        self.size, self.lock = 0, threading.Lock()

    def get(self, id_: str) -> Map:
        with self.database.read() as session:
            stored = maps.get(session, id_)  # Every time, since another process may delete it.
            with self.lock:
                if id_ in self.entries:
                    self.entries.move_to_end(id_)
                    return self.entries[id_][0]
            data = maps.file(session, stored)
        entry = Map.from_bytes(data), max(len(data), SMALLEST_MAP_BYTES)
        with self.lock:
            if self.entries.setdefault(id_, entry) is entry:
                self.size += entry[1]
            while self.size > self.capacity:
                self.size -= self.entries.popitem(last=False)[1][1]
        return entry[0]


@dataclass(frozen=True)
class Service:
    settings: Settings
    database: Database
    dispatcher: Dispatcher
    maps: MapCache
    watch: Watch
    large_requests: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(2))

    @cached_property
    def small_limits(self) -> Limits:
        """For work that does not wait for a turn."""
        most = min(self.settings.max_decompressed_bytes, SMALL_TABLE_BYTES)
        return self.settings.model_copy(update={"max_decompressed_bytes": most})


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Serviced = Annotated[Service, Depends(_service)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]
