"""What the routes share, and how they ask for it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

from anyio import CapacityLimiter
from fastapi import Depends, Query, Request

from semidual.api.cache import MapCache
from semidual.api.dispatcher import Dispatcher
from semidual.api.watch import Watch
from semidual.core.limits import Limits
from semidual.core.settings import Settings
from semidual.core.store.database import Database

SMALL_TABLE_BYTES = 2**23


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
