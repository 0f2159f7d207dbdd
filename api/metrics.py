"""Prometheus metrics: requests as this process saw them, and jobs as the database has them."""

from collections.abc import Iterator

from fastapi import FastAPI
from prometheus_client import CollectorRegistry, Counter, Histogram
from prometheus_client.core import GaugeMetricFamily, Metric, SummaryMetricFamily
from prometheus_fastapi_instrumentator import Instrumentator
from prometheus_fastapi_instrumentator.metrics import Info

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


def install(app: FastAPI, database: Database) -> None:
    """Labels are route templates, so that users cannot add series."""
    app.state.metrics = registry = CollectorRegistry()
    registry.register(Jobs(database))
    labels = ("method", "route")
    count = Counter("semidual_http_requests", "Requests.", (*labels, "status"), registry=registry)
    took = Histogram("semidual_http_request_seconds", "Time to answer.", labels, registry=registry)

    def observe(info: Info) -> None:
        method = info.method if info.method in METHODS else "other"
        count.labels(method, info.modified_handler, info.modified_status).inc()
        took.labels(method, info.modified_handler).observe(info.modified_duration_without_streaming)

    Instrumentator(should_group_status_codes=False).add(observe).instrument(app)
