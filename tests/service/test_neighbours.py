"""No one client holds up the rest, or takes the service's memory."""

import contextlib
import io
import resource
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import orjson
import polars as pl
import pytest

from tests.servers import Stack, until
from tests.service.conftest import CLUSTERS, ENDLESS, QUICK
from tests.tables.test_reading import npy, parquet

pytestmark = pytest.mark.slow

MB = 2**20
POINT = {"points": [[0, 0]]}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("neighbours")).serve() as stack:
        yield stack


@pytest.fixture(scope="module")
def route(service):
    x = np.random.default_rng(0).normal(size=(30, 2))
    problem = {"source": service.upload(x), "target": service.upload(x + 1)}
    return f"/maps/{service.finish(service.submit({'problem': problem}))['map_id']}/transport"


@contextlib.contextmanager
def memory_cap(process, megabytes):
    """The process may not grow by more. Far past that it is stopped, for the machine's sake."""

    def field(name):
        lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(name)) * 1024

    Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # Resets the peak.
    before, unlimited = field("VmRSS"), resource.RLIM_INFINITY
    process.rlimit(resource.RLIMIT_DATA, (field("VmData") + (megabytes + 1500) * MB, unlimited))
    try:
        yield
    finally:
        process.rlimit(resource.RLIMIT_DATA, (unlimited, unlimited))
    assert field("VmHWM") - before < megabytes * MB


def begin(service, head):
    connection = socket.create_connection(("127.0.0.1", service.port))
    connection.sendall(f"{head}\r\nHost: localhost\r\n\r\n".encode())
    return connection


def test_a_repeated_note_counts_by_its_real_size(service, route):
    note = pl.repeat("n" * 2500, 10**6, dtype=pl.Categorical, eager=True)
    body = parquet({"a": np.zeros(10**6), "b": np.zeros(10**6), "note": note})
    with memory_cap(service.api, 300):
        for accept in ("text/csv", "application/json"):
            assert service.post(route, content=body, headers={"Accept": accept}).status_code == 413
        assert service.post(route, content=body, headers={"Accept": "application/x-npy"}).is_success


def test_a_large_json_body_takes_a_few_times_its_size_and_a_large_spec_is_refused(service, rng):
    body = orjson.dumps({"points": rng.random((3_300_000, 2)).round(2).tolist()})
    headers = {"Content-Type": "application/json"}
    with memory_cap(service.api, 8 * len(body) // MB), ThreadPoolExecutor() as pool:
        upload = pool.submit(service.post, "/datasets", content=io.BytesIO(body), headers=headers)
        answered = sum(service.get("/livez").is_success for _ in iter(upload.done, True))
        refusal = service.post("/experiments", content=body[: 2**19], headers=headers)
    assert upload.result().json()["rows"] == 3_300_000
    assert answered > 20
    assert "SEMIDUAL_MAX_SPEC_BYTES" in refusal.json()["detail"]


def test_nobody_waits_for_anothers_network(service, route):
    large = npy(np.zeros((10**6, 2)))
    with contextlib.ExitStack() as connections:
        for _ in range(3):
            head = f"POST {route} HTTP/1.1\r\nContent-Length: {len(large)}"
            connections.enter_context(begin(service, head)).sendall(large[: 2 * MB])  # Stalls.
            connections.enter_context(begin(service, head)).sendall(large)  # Never reads.
        assert service.post(route, content=io.BytesIO(large), timeout=20).is_success
        assert service.post(route, content=iter([b'{"points": [[0, 0]]}']), timeout=20).is_success


def test_idle_event_streams_share_their_queries(service):
    id_ = service.submit(ENDLESS)
    with contextlib.ExitStack() as connections:
        for _ in range(200):
            stream = connections.enter_context(
                begin(service, f"GET /experiments/{id_}/events HTTP/1.1")
            )
        until(lambda: b"running" in stream.recv(2**16))
        before = sum(service.api.cpu_times()[:2])
        time.sleep(3)
        assert sum(service.api.cpu_times()[:2]) - before < 1  # Apart, they would take every cycle.
        service.post(f"/experiments/{id_}/cancel")
        until(lambda: b"cancelled" in stream.recv(2**16))


def test_the_largest_benchmark_samples_take_turns(service):
    def size(_):
        with service.http.stream("GET", "/benchmarks/clusters/sample?dim=8&n=1000000") as response:
            return sum(map(len, response.raise_for_status().iter_bytes()))

    with memory_cap(service.api, 1000), ThreadPoolExecutor() as pool:
        assert min(pool.map(size, range(3))) > 400 * MB


def test_a_very_wide_map_moves_rows_in_small_blocks(service):
    solver = {"steps": 1, "map_widths": [60_000], "optimizer": "adam", "potential_on": "target"}
    solver |= {"selection": False, "batch_size": 8, "map_lr": 1e-9}
    spec = {"problem": CLUSTERS, "sample_sizes": [20], "seeds": 1, "solver": solver}
    map_id = service.finish(service.submit(spec))["map_id"]
    with memory_cap(service.api, 150):
        assert service.post(
            f"/maps/{map_id}/transport", content=npy(np.zeros((4000, 2)))
        ).is_success


@pytest.mark.parametrize(
    "more",
    [
        {"entropic": True, "problem": CLUSTERS | {"dim": 64}, "sample_sizes": [20_000]},
        {"rademacher": True, "sample_sizes": [100_000]},
        {"solver": {"steps": 10, "inner_steps": 1000, "batch_size": 20_000}},
    ],
    ids=["entropic", "rademacher", "a long step"],
)
def test_cancelling_frees_the_worker_in_every_phase(service, more):
    spec = {"problem": CLUSTERS, "sample_sizes": [100], "seeds": 1, "solver": {"steps": 4}}
    id_, dropped = service.submit(spec | more), service.log.count("Run dropped")
    until(lambda: service.runs(id_)[0]["seconds"] > 2.5)
    assert service.post(f"/experiments/{id_}/cancel").json()["status"] == "cancelled"
    until(lambda: service.log.count("Run dropped") > dropped, 5)
    service.finish(service.submit(spec | {"solver": QUICK}))
