"""Whatever breaks, a run ends with one result, equal to an undisturbed run's."""

import contextlib
import resource
import shutil
import signal
import sqlite3
import time

import pytest
import redis

from semidual.core.broker import TASK, Broker
from semidual.core.store.workers import ALIVE_SECONDS
from tests.servers import Stack, is_gone, until
from tests.service.conftest import CLUSTERS, ENDLESS, QUICK

pytestmark = pytest.mark.slow

JOB = {"problem": CLUSTERS, "sample_sizes": [3000], "seeds": 1, "solver": {"steps": 1200}}
SMALL = {"problem": CLUSTERS, "sample_sizes": [100], "seeds": 1, "solver": QUICK}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("calm")).serve() as stack:
        return stack.runs(stack.finish(stack.submit(JOB))["id"])[0]["error"]


@pytest.fixture
def check(own_stack, undisturbed):
    def check(id_, attempts):
        own_stack.finish(id_)
        (run,) = own_stack.runs(id_)
        assert run["error"] == undisturbed
        assert run["attempts"] in attempts
        assert own_stack.log.count("Run succeeded") <= 1

    return check


def under_way(stack, spec=JOB):
    id_ = stack.submit(spec)
    until(lambda: stack.runs(id_)[0]["seconds"] > 2.5 and stack.runs(id_)[0]["progress"])
    return id_


def test_a_killed_worker_is_replaced_and_the_run_resumes(own_stack, check):
    id_ = under_way(own_stack.serve())
    own_stack.api.children()[0].kill()
    check(id_, [2])
    assert "Resuming from a checkpoint" in own_stack.log


def test_workers_do_not_outlive_a_killed_api(own_stack, check):
    id_ = under_way(own_stack.serve())
    (worker,) = own_stack.api.children()
    own_stack.api.kill()
    until(lambda: is_gone(worker), 15)
    own_stack.serve()
    check(id_, [1])


def test_everything_is_killed(own_stack, check):
    id_ = under_way(own_stack.serve())
    own_stack.kill()
    own_stack.serve()
    check(id_, [2])


def test_sigterm_hands_the_run_back_without_using_an_attempt(own_stack, check):
    worker = own_stack.serve(workers=0).spawn("worker")
    id_ = under_way(own_stack)
    worker.terminate()
    assert worker.wait(10) == 0
    assert [(run["status"], run["attempts"]) for run in own_stack.runs(id_)] == [("queued", 0)]
    own_stack.spawn("worker")
    check(id_, [1])
    assert "Resuming from a checkpoint" in own_stack.log


def test_a_frozen_workers_late_writes_are_refused(own_stack, check):
    frozen = own_stack.serve(workers=0).spawn("worker")
    id_ = under_way(own_stack)
    own_stack.freeze(frozen)
    own_stack.spawn("worker")
    until(lambda: own_stack.runs(id_)[0]["attempts"] == 2)
    frozen.resume()
    check(id_, [2])
    assert "Run dropped" in own_stack.log


@pytest.mark.filterwarnings("ignore:The ``noload`` loader")  # Kombu uses it.
def test_duplicate_messages_and_a_wiped_broker(own_stack, check):
    stack, broker_file = own_stack.serve(workers=0), own_stack.folder / "data" / "broker.db"
    id_ = stack.submit(JOB)
    time.sleep(1)
    if stack.redis:
        with redis.Redis(port=stack.redis.port) as server:
            server.flushall()
    else:
        broker_file.unlink()
    stack.spawn("worker"), stack.spawn("worker")
    until(lambda: stack.experiment(id_)["status"] == "running")
    with Broker(
        stack.redis.url if stack.redis else f"sqla+sqlite:///{broker_file}"
    ).celery as celery:
        for _ in range(20):
            celery.send_task(TASK)
    check(id_, [1])


@pytest.mark.parametrize("own_stack", ["postgres"], indirect=True)
def test_redis_frozen_or_down_at_submission(own_stack):
    stack = own_stack.serve()
    stack.finish(stack.submit(SMALL))
    stack.redis.process.send_signal(signal.SIGSTOP)
    frozen = stack.submit(SMALL)
    stack.redis.kill()
    down = stack.submit(SMALL)
    until(lambda: not stack.get("/readyz").json()["broker"])
    stack.redis.start()
    assert len({stack.runs(stack.finish(id_)["id"])[0]["error"] for id_ in (frozen, down)}) == 1


@pytest.mark.parametrize("own_stack", ["postgres"], indirect=True)
def test_postgres_crashes_in_mid_run(own_stack, postgres, check):
    id_ = under_way(own_stack.serve())
    postgres.control("stop")
    try:
        assert own_stack.get("/readyz").status_code == 503
        time.sleep(2)
    finally:
        postgres.control("start")
    check(id_, [1, 2])


def test_a_run_that_keeps_killing_its_worker_fails_and_the_rest_go_on(own_stack):
    own_stack.environment["SEMIDUAL_MAX_ATTEMPTS"] = "2"
    id_ = own_stack.serve().submit(ENDLESS)
    for attempt in (1, 2):
        until(lambda attempt=attempt: own_stack.runs(id_)[0]["attempts"] == attempt)
        own_stack.api.children()[0].kill()
    other = own_stack.submit(SMALL)
    assert "worker died" in own_stack.finish(id_, "failed")["failure"]
    own_stack.finish(other)


def test_under_a_memory_cap_a_huge_run_fails_and_a_huge_body_is_refused(own_stack):
    stack = own_stack.serve()
    stack.finish(stack.submit(SMALL))
    for process in (stack.api, *stack.api.children()):
        process.rlimit(resource.RLIMIT_DATA, (process.memory_info().data + 2**29,) * 2)
    id_ = stack.submit(SMALL | {"problem": CLUSTERS | {"dim": 25}, "sample_sizes": [10**7]})
    assert "out of memory" in stack.finish(id_, "failed")["failure"]
    assert stack.runs(id_)[0]["attempts"] == 3
    assert stack.post("/datasets", content=b"1,2\n" * 11_000_000).status_code == 413
    stack.finish(stack.submit(SMALL))


def test_a_full_disk_gives_a_clear_error_damages_nothing_and_has_a_way_out(
    tmp_path, small_disk, rng
):
    with Stack(tmp_path).serve() as stack:
        large, kept = (stack.upload(rng.normal(size=(n, 2))) for n in (250_000, 50))
        response = stack.post("/datasets", json={"points": rng.normal(size=(400_000, 2)).tolist()})
        assert (response.status_code, "disk is full" in response.json()["detail"]) == (507, True)
        assert [dataset["id"] for dataset in stack.get("/datasets").json()["items"]] == [
            kept,
            large,
        ]

        id_ = under_way(stack, ENDLESS)
        with contextlib.suppress(OSError):
            (small_disk / "filler").write_bytes(bytes(2**23))
        assert shutil.disk_usage(small_disk).free == 0
        time.sleep(ALIVE_SECONDS + 1)
        assert stack.experiment(id_)["waiting"] is None
        assert stack.post(f"/experiments/{id_}/cancel").json()["status"] == "cancelled"
        assert stack.delete(f"/datasets/{large}").status_code == 204
        assert shutil.disk_usage(small_disk).free > 3.5e6
        stack.finish(stack.submit(SMALL))


def test_serve_replaces_a_worker_that_froze_inside_a_write(tmp_path):
    with Stack(tmp_path, lease_seconds=4).serve() as stack:
        id_, (frozen,) = under_way(stack, ENDLESS), stack.api.children()
        with contextlib.closing(
            sqlite3.connect(tmp_path / "data" / "semidual.db", timeout=0)
        ) as db:

            def holds_the_lock():
                try:
                    db.executescript("BEGIN IMMEDIATE; ROLLBACK")
                except sqlite3.OperationalError:
                    return True
                return False

            while True:  # It writes a heartbeat every second.
                if holds_the_lock():
                    frozen.suspend()
                    time.sleep(0.3)
                    if holds_the_lock():
                        break
                    frozen.resume()
        stack.post(f"/experiments/{id_}/cancel").raise_for_status()
        assert is_gone(frozen)
        stack.finish(stack.submit(SMALL))
        assert "A worker froze" in stack.log


def test_compiling_shows_as_progress_and_can_be_cancelled(tmp_path):
    with Stack(tmp_path) as stack:
        stack.environment["TORCH_HOME"] = str(tmp_path)
        id_ = stack.serve().submit(JOB | {"solver": {"steps": 3000}})
        until(lambda: stack.experiment(id_)["progress"]["compiling"])
        stack.post(f"/experiments/{id_}/cancel").raise_for_status()
        stack.finish(stack.submit(SMALL))
        assert not stack.experiment(id_)["progress"]["compiling"]
        assert not list(tmp_path.glob("semidual/*.pt2"))
