"""The service under load.

    python -m benchmarks.service [study] [transport] [load] [neighbours] [queries] [scale]

It starts its own service on loopback. Run nothing else meanwhile.
"""

import contextlib
import io
import json
import socket
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
from sqlalchemy import update

from benchmarks.cells import WEIGHTS
from benchmarks.markdown import print_table
from semidual.core.problems.pairs import clusters
from semidual.core.store.database import Database
from semidual.core.store.models import Run
from tests.maths import uvp
from tests.servers import Stack, until

CLUSTERS = {"benchmark": "clusters", "dim": 2}
TINY = {"problem": CLUSTERS, "sample_sizes": [20], "seeds": 1, "solver": {"steps": 4}}
POINT = {"points": [[0.1] * 16]}
NPY = {"Content-Type": "application/x-npy"}

Rows = list[tuple[str, float | int | str]]


def timed(action: Callable[[], object], repeats: int = 1) -> float:
    """The median, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        if isinstance(result := action(), httpx.Response):
            result.raise_for_status()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def npy(points: np.ndarray) -> bytes:
    np.save(buffer := io.BytesIO(), points)
    return buffer.getvalue()


def peak_megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


def start(stack: Stack, workers: int) -> Stack:
    stack.serve(workers)
    until(lambda: stack.get("/readyz").json()["workers"] == workers)
    return stack


def study(stack: Stack) -> Rows:
    """The D = 2 study on two workers, and how a second worker speeds up a smaller one."""
    problem = {"benchmark": "mix3to10", "dim": 2}
    small = {"problem": problem, "sample_sizes": [500], "seeds": 8}
    start(stack, 1)
    alone = timed(lambda: stack.finish(stack.submit(small)))
    stack.stop()
    start(stack, 2)
    together = timed(lambda: stack.finish(stack.submit(small)))
    id_ = stack.submit({"problem": problem, "sample_sizes": [100, 300, 1000, 3000, 10_000]})
    seconds, rate = timed(lambda: stack.finish(id_)), stack.get(f"/experiments/{id_}/rate").json()
    return [
        ("D = 2 study, 15 runs (s)", seconds),
        ("Its slope", rate["slope"]),
        ("Its L2-UVP at N = 10,000", rate["points"][-1]["l2_uvp"]),
        ("Speed-up from a second worker", alone / together),
    ]


def route_of_a_map(stack: Stack) -> str:
    spec = {"kind": "fit", "problem": CLUSTERS | {"dim": 16}, "solver": {"steps": 600}}
    return f"/maps/{stack.finish(stack.submit(spec))['map_id']}/transport"


def transport(stack: Stack) -> Rows:
    start(stack, 2)
    route = route_of_a_map(stack)
    million = npy(np.random.default_rng(0).normal(size=(10**6, 16)))

    def one() -> httpx.Response:
        return stack.post(route, json=POINT)

    def many() -> httpx.Response:
        # As a file, since httpx copies the rest of a bytes body after every partial send.
        return stack.post(route, content=io.BytesIO(million), headers=NPY)

    rows: Rows = [("One point, D = 16 (ms)", 1000 * timed(one, 500))]
    before = peak_megabytes(stack.api.pid)
    rows += [("A million .npy points (s)", timed(many, 3))]
    rows += [("Its extra memory (MB)", peak_megabytes(stack.api.pid) - before)]
    (large := threading.Thread(target=many)).start()
    beside = [timed(one) for _ in iter(large.is_alive, False)]
    rows += [
        (
            "One point beside it: median, worst (ms)",
            f"{1e3 * np.median(beside):.0f}, {1e3 * max(beside):.0f}",
        )
    ]
    return rows


def load(stack: Stack) -> Rows:
    start(stack, 2)
    route = route_of_a_map(stack)

    def client(_: int) -> list[int]:
        with httpx.Client(base_url=stack.url, timeout=60) as http:
            return [http.post(route, json=POINT).status_code for _ in range(100)]

    ids = [stack.submit(TINY | {"seed": seed}) for seed in range(200)]
    with ThreadPoolExecutor(32) as pool:
        statuses = Counter(code for codes in pool.map(client, range(32)) for code in codes)
    finished = sum(len(stack.runs(stack.finish(id_)["id"])) for id_ in ids)
    rows: Rows = [("32 clients during 200 experiments: statuses", json.dumps(statuses))]
    rows += [("Experiments that succeeded", finished)]

    long = stack.submit({"problem": CLUSTERS, "sample_sizes": [100], "seeds": 500})
    until(lambda: stack.experiment(long)["status"] == "running")
    short = stack.submit(TINY)
    wait = timed(lambda: until(lambda: stack.experiment(short)["status"] != "queued"))
    return [*rows, ("A short job's wait behind 500 runs of 2 s (s)", wait)]


def neighbours(stack: Stack) -> Rows:
    """What one demanding client costs the others."""
    start(stack, 1)
    route = route_of_a_map(stack)
    body = json.dumps({"points": np.random.default_rng(0).random((3_000_000, 2)).round(2).tolist()})
    before = peak_megabytes(stack.api.pid)
    with ThreadPoolExecutor() as pool:
        upload = pool.submit(
            timed, lambda: stack.post("/datasets", content=io.BytesIO(body.encode()))
        )
        waits = [
            timed(lambda: (time.sleep(0.05), stack.get("/livez"))) - 0.05
            for _ in iter(upload.done, True)
        ]
    rows: Rows = [
        (f"Upload {len(body) / 1e6:.0f} MB of JSON (s)", upload.result()),
        ("Its extra memory (MB)", peak_megabytes(stack.api.pid) - before),
        ("/livez beside it, worst (ms)", 1000 * max(waits)),
    ]
    stack.stop()
    stack.serve(workers=0)
    with contextlib.ExitStack() as streams:
        for _ in range(200):
            stream = streams.enter_context(socket.create_connection(("127.0.0.1", stack.port)))
            path = f"/experiments/{stack.submit(TINY)}/events"
            stream.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        wait = 1000 * timed(lambda: stack.post(route, json=POINT), 500)
    return [*rows, ("One point beside 200 idle event streams (ms)", wait)]


def queries(stack: Stack) -> Rows:
    """With 10,000 stored runs. Their results are written directly, as nothing here reads a map."""
    stack.serve(workers=0)
    spec = {"problem": CLUSTERS, "sample_sizes": [100, 300, 1000, 3000, 10_000], "seeds": 40}
    ids = [stack.submit(spec) for _ in range(50)]
    measured = {"error": 0.1, "variance": 2, "baselines": {"linear": 0.3}, "rademacher": None}
    with Database(f"sqlite:///{stack.folder}/data/semidual.db").write() as session:
        session.execute(
            update(Run).values(status="succeeded", map_id=Run.id, measurements=measured)
        )
    paths = {
        "List 50 experiments": "",
        "Rate of 200 runs": f"/{ids[0]}/rate",
        "List 200 runs": f"/{ids[0]}/runs",
    }
    return [
        (
            f"{name} among 10,000 runs (ms)",
            1000 * timed(lambda p=path: stack.get(f"/experiments{p}"), 21),
        )
        for name, path in paths.items()
    ]


def scale(stack: Stack) -> Rows:
    start(stack, 1)
    rows: Rows = []
    for n, dim in [(10**6, 32), (5000, 512)]:
        rng, (x, truth) = (
            np.random.default_rng(0),
            clusters(dim).coupled(2000, np.random.default_rng(1)),
        )
        clouds = zip(("source", "target"), clusters(dim).sample(n, n, rng), strict=True)
        problem = {
            side: stack.post("/datasets", content=npy(c), headers=NPY).json()["id"]
            for side, c in clouds
        }
        id_ = stack.submit({"problem": problem})
        seconds = timed(lambda id_=id_: stack.finish(id_, seconds=900))
        moved = stack.post(
            f"/maps/{stack.experiment(id_)['map_id']}/transport", content=npy(x), headers=NPY
        )
        error = uvp(np.load(io.BytesIO(moved.content)), truth)
        peak = peak_megabytes(stack.api.children()[0].pid)
        rows += [
            (
                f"{n:,} rows, D = {dim}",
                f"{seconds:.0f} s, L2-UVP {error:.2f}, worker's peak {peak:,.0f} MB",
            )
        ]
    return rows


def main() -> None:
    settings = {"benchmark_dir": WEIGHTS} if WEIGHTS else {}
    parts = {part.__name__: part for part in (study, transport, load, neighbours, queries, scale)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder, Stack(Path(folder), **settings) as stack:
            print_table([name.capitalize(), "Measured"], parts[name](stack))


if __name__ == "__main__":
    main()
