"""`semidual serve`: the API in this process, and workers as its children."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading

import torch
import uvicorn
from sqlalchemy.exc import OperationalError
from threadpoolctl import threadpool_limits

from semidual.api.app import create_app
from semidual.api.dispatcher import Dispatcher
from semidual.api.guard import is_loopback
from semidual.core.devices import usable_cores
from semidual.core.errors import InvalidInput, Unavailable
from semidual.core.settings import Settings
from semidual.core.store.database import Database
from semidual.core.store.migrate import migrate

MOST_DEFAULT_WORKERS = 8
MOST_THREADS = 4  # The networks are too small to use more.
STOP_SECONDS = 9

log = logging.getLogger(__name__)


def serve(settings: Settings, host: str, port: int, workers: int | None) -> None:
    reachable_at = settings.published_host or host
    if settings.token is None and not is_loopback(reachable_at):
        raise InvalidInput(
            f"Other machines could reach {reachable_at!r}. Set SEMIDUAL_TOKEN first."
        )
    listener = _listen(host, port)
    database = Database(settings.database)
    try:
        migrate(database)
    except OperationalError as error:
        raise Unavailable(f"The database cannot be opened: {error.orig}") from error
    dispatcher = Dispatcher(database, settings)
    dispatcher.start()

    cores, gpus = usable_cores(), torch.cuda.device_count()
    workers = (gpus or min(cores, MOST_DEFAULT_WORKERS)) if workers is None else workers
    threads = settings.threads or min(max(cores // max(workers, 1), 1), MOST_THREADS)
    crew = Crew(settings, [f"cuda:{i % gpus}" if gpus else "cpu" for i in range(workers)], threads)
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


class Crew:
    """Keeps one worker alive for each device.

    A worker stops when its standard input closes, so it cannot outlive this process, however
    that ends. It has a session of its own, so that Ctrl-C reaches it only this way.
    """

    def __init__(self, settings: Settings, devices: list[str], threads: int) -> None:
        counts = dict.fromkeys(
            ("SEMIDUAL_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads)
        )
        self.environment = os.environ | counts | {"SEMIDUAL_DATA_DIR": str(settings.data_dir)}
        self.environment.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # Idle threads must not spin.
        self.devices, self.stopped = devices, threading.Event()
        self.processes = [self._start(device) for device in devices]
        self.watcher = threading.Thread(target=self._watch, daemon=True)
        self.watcher.start()

    def stop(self) -> None:
        self.stopped.set()
        self.watcher.join()
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            try:
                process.communicate(timeout=STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()

    def _start(self, device: str) -> subprocess.Popen[bytes]:
        command = [
            sys.executable,
            "-P",
            "-m",
            "semidual.cli.main",
            "worker",
            "--supervised",
            "--device",
            device,
        ]
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, env=self.environment, start_new_session=True
        )

    def _watch(self) -> None:
        while not self.stopped.wait(1):
            for index, process in enumerate(self.processes):
                if process.poll() is not None:
                    log.warning(
                        "A worker ended with status %d, and is replaced.", process.returncode
                    )
                    self.processes[index] = self._start(self.devices[index])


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
