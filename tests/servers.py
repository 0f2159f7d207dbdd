"""Real servers on loopback, started for the tests so that they can be killed."""

import contextlib
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest

BACKENDS = ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)]
SEMIDUAL = str(Path(sys.executable).with_name("semidual"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def until(condition, seconds=90):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(httpx.TransportError):
            if value := condition():
                return value
        time.sleep(0.1)
    raise TimeoutError(f"Nothing happened in {seconds} s.")


def clean_environment():
    return {key: value for key, value in os.environ.items() if not key.startswith("SEMIDUAL_")}


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Postgres(contextlib.AbstractContextManager):
    def __init__(self):
        self.folder, self.port = tempfile.mkdtemp(), free_port()
        found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        self.bin = Path(found).resolve().parent
        self.user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-sync")
        self.control("start")

    def control(self, verb):
        options = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1"
        self._run("pg_ctl", verb, "-m", "immediate", "-o", options, "-l", f"{self.folder}/log")

    def new_database(self):
        name, url = f"test_{uuid.uuid4().hex}", f"postgresql://postgres@127.0.0.1:{self.port}/"
        with psycopg.connect(url + "postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return url + name

    def __exit__(self, *_):
        self.control("stop")
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [self.bin / program, "-D", self.folder, *arguments]
        subprocess.run(command, check=True, user=self.user, cwd="/", stdout=subprocess.DEVNULL)


class Redis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Stack(contextlib.AbstractContextManager):
    """`semidual serve` and any further workers, on SQLite or on Postgres with Redis."""

    def __init__(self, folder, postgres=None, program=SEMIDUAL, **settings):
        self.folder, self.port, self.program = folder, free_port(), program
        self.url = f"http://127.0.0.1:{self.port}"
        self.redis = Redis() if postgres else None
        if postgres:
            settings |= {"database_url": postgres.new_database(), "broker_url": self.redis.url}
        # With a folder for the weights, no test can start a download.
        self.settings = {
            "data_dir": folder / "data",
            "benchmark_dir": folder,
            "threads": 1,
            **settings,
        }
        self.environment = clean_environment() | {"SEMIDUAL_URL": self.url}
        self.environment |= {f"SEMIDUAL_{k.upper()}": str(v) for k, v in self.settings.items()}
        token = {"Authorization": f"Bearer {settings['token']}"} if "token" in settings else {}
        self.http = httpx.Client(base_url=self.url, headers=token, timeout=120)
        self.get, self.post, self.delete = self.http.get, self.http.post, self.http.delete
        self.processes = []

    @classmethod
    def on(cls, backend, request, folder, **settings):
        postgres = request.getfixturevalue("postgres") if backend == "postgres" else None
        return cls(folder, postgres, **settings)

    def spawn(self, *arguments, **options):
        with (self.folder / "log").open("a") as log:
            process = psutil.Popen(
                [self.program, *arguments],
                env=self.environment,
                cwd=self.folder,
                stdout=log,
                stderr=log,
                **options,
            )
        self.processes.append(process)
        return process

    def serve(self, workers=1, **options):
        self.api = self.spawn(
            "serve", "--port", str(self.port), "--workers", str(workers), **options
        )
        until(lambda: self.get("/readyz").is_success)
        return self

    def cli(self, *arguments, **options):
        command = [self.program, *map(str, arguments)]
        return subprocess.run(
            command,
            env=self.environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
            **options,
        )

    def submit(self, spec):
        response = self.post("/experiments", json=spec)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def upload(self, points):
        return self.post("/datasets", json={"points": points.tolist()}).json()["id"]

    def experiment(self, id_):
        return self.get(f"/experiments/{id_}").json()

    def runs(self, id_):
        return self.get(f"/experiments/{id_}/runs").json()["items"]

    def finish(self, id_, status="succeeded", seconds=240):
        ended = ("succeeded", "failed", "cancelled")
        until(lambda: self.experiment(id_)["status"] in ended, seconds)
        experiment = self.experiment(id_)
        assert experiment["status"] == status, experiment["failure"]
        return experiment

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def freeze(self, process):
        """Suspend a process. On SQLite it must hold no lock, which would halt everyone."""
        with contextlib.ExitStack() as locks:
            for file in (self.folder / "data").glob("*.db"):
                connection = locks.enter_context(contextlib.closing(sqlite3.connect(file)))
                connection.execute("BEGIN EXCLUSIVE")
            process.suspend()
            until(lambda: process.status() == psutil.STATUS_STOPPED)

    def stop(self):
        """As Ctrl-C does."""
        self.api.send_signal(signal.SIGINT)
        return self.api.wait(20)

    def kill(self):
        for process in self.processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                for member in [process, *process.children(recursive=True)]:
                    member.kill()
            process.wait()

    def __exit__(self, *_):
        self.kill()
        self.http.close()
        if self.redis:
            self.redis.kill()
