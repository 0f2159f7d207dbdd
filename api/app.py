"""Puts the service together."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CollectorRegistry

from semidual.api import errors, metrics
from semidual.api.dispatcher import Dispatcher
from semidual.api.guard import Guard
from semidual.api.routes import benchmarks, dashboard, datasets, experiments, health, maps, results
from semidual.api.service import MapCache, Service
from semidual.core.settings import Settings
from semidual.core.store.database import Database


def create_app(settings: Settings, database: Database, dispatcher: Dispatcher) -> FastAPI:
    refusal = {
        "description": "A problem",
        "content": {errors.MEDIA_TYPE: {}},
        "model": errors.Problem,
    }
    app: FastAPI = FastAPIOffline(
        title="Semidual",
        summary="Learns optimal transport maps, and tells you how good they are.",
        version=version("semidual"),
        redoc_url=None,
        responses={"4XX": refusal},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = Service(
        settings, database, dispatcher, MapCache(database, settings.map_cache_bytes)
    )
    app.state.metrics = CollectorRegistry()
    app.state.metrics.register(metrics.Jobs(database))

    for routes in (maps, experiments, results, datasets, benchmarks, health, dashboard):
        app.include_router(routes.router)
    app.mount("/dashboard", StaticFiles(directory=dashboard.FOLDER))
    errors.install(app)
    app.add_middleware(Guard, settings)
    app.add_middleware(metrics.Requests, app.state.metrics)
    return app
