import contextlib
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from sqlalchemy import select

from semidual.core.errors import Conflict, QueueFull
from semidual.core.limits import Limits
from semidual.core.spec.experiment import Spec
from semidual.core.store import experiments, files, maps, queue, summaries
from semidual.core.store.models import Experiment, StoredMap

RESULT = queue.Result({"estimator": "linear"}, b"", [], {})


def submit(database, runs, key=None, **limits):
    spec = Spec(problem={"benchmark": "gaussian"}, sample_sizes=[100], seeds=runs)
    return experiments.submit(database, spec, Limits(**limits), key)


def do(database, change, *arguments):
    with database.write() as session:
        return change(session, *arguments)


def test_any_history_of_a_run_agrees_with_a_simple_model(database):
    class Life(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.id, self.claims = submit(database, 1), []
            self.status, self.attempts = "queued", 0

        @rule()
        def claim(self):
            claim = do(database, queue.claim)
            assert (claim is not None) == (self.status == "queued")
            if claim:
                self.claims.append(claim)
                self.status, self.attempts = "running", self.attempts + 1

        @precondition(lambda self: self.claims)
        @rule(
            age=st.integers(0, 2),
            action=st.sampled_from(["beat", "save", "succeed", "fail", "release"]),
        )
        def write(self, age, action):
            claim = self.claims[-1 - age % len(self.claims)]
            change, arguments, status = {
                "beat": (queue.heartbeat, (0.5, 1), "running"),
                "save": (queue.save_checkpoint, (b"state",), "running"),
                "succeed": (queue.succeed, (RESULT, 1), "succeeded"),
                "fail": (queue.fail, ("reason",), "failed"),
                "release": (queue.release, (), "queued"),
            }[action]
            holds = self.status == "running" and claim is self.claims[-1]
            with contextlib.nullcontext() if holds else pytest.raises(queue.LeaseLost):
                do(database, change, claim, *arguments)
                self.status, self.attempts = status, self.attempts - (action == "release")

        @rule()
        def expire(self):
            assert not do(database, queue.expire_leases, 60, 2)
            do(database, queue.expire_leases, -1, 2)
            if self.status == "running":
                self.status = "failed" if self.attempts >= 2 else "queued"

        @rule()
        def cancel(self):
            do(database, experiments.cancel, self.id)
            self.status = "cancelled" if self.status in ("queued", "running") else self.status

        @rule()
        def retry(self):
            allowed = self.status in ("failed", "cancelled")
            with contextlib.nullcontext() if allowed else pytest.raises(Conflict):
                do(database, experiments.retry, self.id, Limits())
                self.status, self.attempts = "queued", 0

        @invariant()
        def agrees(self):
            with database.read() as session:
                (run,), maps = (
                    summaries.runs(session, self.id),
                    session.scalars(select(StoredMap.id)).all(),
                )
            assert (run.status, run.attempts) == (self.status, self.attempts)
            assert maps == [run.map_id] * (self.status == "succeeded")
            assert (run.failure is not None) == (self.status == "failed")

        def teardown(self):
            do(database, experiments.delete, self.id)

    run_state_machine_as_test(Life, settings=settings(max_examples=30, stateful_step_count=20))


def test_racing_workers_never_share_a_run(database):
    for _ in range(4):
        submit(database, 10)

    def drain(_):
        return [claim.run_id for claim in iter(lambda: do(database, queue.claim), None)]

    with ThreadPoolExecutor(6) as pool:
        claimed = [run for runs in pool.map(drain, range(6)) for run in runs]
    assert len(claimed) == len(set(claimed)) == 40


def test_a_short_job_passes_a_long_study(database):
    study = submit(database, 500)
    assert do(database, queue.claim).experiment_id == study
    short = submit(database, 1)
    assert [do(database, queue.claim).experiment_id for _ in range(2)] == [short, study]


def test_racing_submissions_with_one_key_make_one_experiment(database):
    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(lambda _: submit(database, 2, "key"), range(6)))) == 1
    with pytest.raises(Conflict, match="another spec"):
        submit(database, 3, "key")


def test_a_full_queue_stores_nothing_more(database):
    submit(database, 3, max_queued_runs=4)
    with pytest.raises(QueueFull):
        submit(database, 2, max_queued_runs=4)
    assert do(database, summaries.page, 10, 0)[1] == 1


def test_an_idempotency_key_outlives_a_new_field_in_the_spec(database):
    first = submit(database, 1, "key")
    with database.write() as session:
        stored = session.get(Experiment, first)
        stored.spec = {name: value for name, value in stored.spec.items() if name != "keep_shares"}
    assert submit(database, 1, "key") == first


@pytest.mark.slow
def test_a_checkpoint_past_what_one_value_can_hold_comes_back_and_can_be_dumped(
    database, url, request
):
    submit(database, 1)
    claim, data = do(database, queue.claim), bytes(range(256)) * (550_000_000 // 256)
    do(database, queue.save_checkpoint, claim, data)
    with database.read() as session:
        same = queue.load_checkpoint(session, claim) == data
    assert same
    if not database.is_sqlite:
        dump = request.getfixturevalue("postgres").bin / "pg_dump"
        subprocess.run([dump, url], stdout=subprocess.DEVNULL, check=True)


@pytest.mark.slow
@pytest.mark.parametrize("url", ["postgres"], indirect=True)
def test_a_map_that_is_deleted_while_it_is_read_is_read_whole(database):
    id_ = submit(database, 1)
    result = queue.Result({"estimator": "linear"}, bytes(files.PART_BYTES + 1), [{"step": 0}], {})
    do(database, queue.succeed, do(database, queue.claim), result, 1)
    with database.read() as session:
        stored = session.scalar(select(StoredMap))
        do(database, experiments.delete, id_)
        assert (stored.curve, len(maps.file(session, stored))) == (result.curve, len(result.data))
