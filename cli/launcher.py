"""`semidual serve`: the API in this process, and workers as its children."""

import signal
import socket
import sqlite3

import torch
import uvicorn
from sqlalchemy.exc import DBAPIError
from threadpoolctl import threadpool_limits

from semidual.api.app import create_app
from semidual.api.dispatcher import Dispatcher
from semidual.api.guard import is_loopback
from semidual.cli.crew import Crew
from semidual.core.devices import check_device, usable_cores
from semidual.core.errors import InvalidInput, Unavailable
from semidual.core.settings import Settings
from semidual.core.store.database import Database
from semidual.core.store.migrate import migrate

MOST_DEFAULT_WORKERS = 8
MOST_THREADS = 4  # The networks are too small to use more.


def serve(settings: Settings, host: str, port: int, workers: int | None, device: str) -> None:
    reachable_at = settings.published_host or host
    if settings.token is None and not is_loopback(reachable_at):
        raise InvalidInput(
            f"Other machines could reach {reachable_at!r}. Set SEMIDUAL_TOKEN first."
        )
    listener = _listen(host, port)
    database = Database(settings.database)
    check_device(device)
    _open(database)
    dispatcher = Dispatcher(database, settings)
    dispatcher.start()

    cores = usable_cores()
    gpus = {"cpu": 0, "auto": torch.cuda.device_count(), "cuda": torch.cuda.device_count()}.get(
        device, 1
    )
    workers = (gpus or min(cores, MOST_DEFAULT_WORKERS)) if workers is None else workers
    threads = settings.threads or min(max(cores // max(workers, 1), 1), MOST_THREADS)
    crew = Crew(settings, workers, device, threads)
    torch.set_num_threads(1)  # Requests run side by side instead.
    threadpool_limits(1, "blas")
    server = uvicorn.Server(
        uvicorn.Config(
            create_app(settings, database, dispatcher),
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=3,  # Or an open event stream would hold up the stop.
        )
    )
    # Uvicorn stops on these signals and then raises them again, which must not end the clean-up.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    address = f"[{host}]" if ":" in host else host
    print(
        f"Semidual is at http://{address}:{listener.getsockname()[1]}. Ctrl-C stops it.", flush=True
    )
    try:
        server.run([listener])
    finally:
        dispatcher.stop()
        crew.stop()


def _open(database: Database) -> None:
    try:
        migrate(database)
        database.check_writable()
    except (DBAPIError, sqlite3.Error, OSError) as error:
        cause = getattr(error, "orig", error)
        raise Unavailable(f"The database cannot be opened for writing: {cause}") from error


def _listen(host: str, port: int) -> socket.socket:
    """Bind before anything is started, so that a taken port leaves nothing behind."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise Unavailable(
            f"Cannot listen on {host}:{port}: {error.strerror}. Try --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
