"""Puts the service together."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from semidual.api import errors, metrics
from semidual.api.cache import MapCache
from semidual.api.dispatcher import Dispatcher
from semidual.api.guard import Guard
from semidual.api.routes import (
    benchmarks,
    columns,
    corrections,
    dashboard,
    datasets,
    experiments,
    health,
    maps,
    plans,
    plugins,
    results,
)
from semidual.api.service import Service
from semidual.api.watch import Watch
from semidual.core.settings import Settings
from semidual.core.store.database import Database

ROUTES = (
    maps,
    corrections,
    experiments,
    plans,
    results,
    datasets,
    columns,
    benchmarks,
    plugins,
    health,
)


def create_app(settings: Settings, database: Database, dispatcher: Dispatcher) -> FastAPI:
    app: FastAPI = FastAPIOffline(
        title="Semidual",
        summary="Learns optimal transport maps, and tells you how good they are.",
        version=version("semidual"),
        redoc_url=None,
        responses=errors.DOCUMENTED,
        generate_unique_id_function=lambda route: route.name,
    )
    cache = MapCache(database, settings.map_cache_bytes)
    app.state.service = Service(settings, database, dispatcher, cache, Watch(database))

    for routes in ROUTES:
        app.include_router(routes.router)
    dashboard.install(app)
    errors.install(app)
    app.add_middleware(Guard, settings)
    metrics.install(app, database)
    return app
