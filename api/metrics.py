"""Prometheus metrics: requests as this process saw them, and jobs as the database has them."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram
from prometheus_client.core import GaugeMetricFamily, Metric, SummaryMetricFamily
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from semidual.core.store import queue, summaries, workers
from semidual.core.store.database import Database

METHODS = ("GET", "POST", "DELETE")


class Jobs:
    def __init__(self, database: Database) -> None:
        self.database = database

    def collect(self) -> Iterator[Metric]:
        with self.database.read() as session:
            counts, alive = queue.counts(session), workers.alive(session)
            finished, seconds = summaries.run_seconds(session)
        yield GaugeMetricFamily("semidual_queue_depth", "Runs that wait.", counts["queued"])
        yield GaugeMetricFamily("semidual_running_runs", "Runs in progress.", counts["running"])
        yield GaugeMetricFamily("semidual_live_workers", "Workers that signed in lately.", alive)
        yield SummaryMetricFamily("semidual_run_seconds", "Runs that succeeded.", finished, seconds)


class Requests:
    """Middleware. Labels are route templates, so that users cannot add series."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self.app = app
        labels = ("method", "route")
        self.count = Counter(
            "semidual_http_requests", "Requests.", (*labels, "status"), registry=registry
        )
        self.seconds = Histogram(
            "semidual_http_request_seconds", "Time to answer.", labels, registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def observe(message: Message) -> None:
            if message["type"] == "http.response.start":
                method = scope["method"] if scope["method"] in METHODS else "other"
                route = getattr(scope.get("route"), "path", "other")
                self.count.labels(method, route, message["status"]).inc()
                self.seconds.labels(method, route).observe(time.perf_counter() - started)
            await send(message)

        await self.app(scope, receive, observe)
