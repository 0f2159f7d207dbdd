import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import semidual
from semidual.core.maps.map import Map
from semidual.core.spec.experiment import Spec
from semidual.core.store import datasets, experiments, maps, queue, summaries
from semidual.core.store.database import Database
from semidual.core.store.migrate import migrate
from semidual.core.store.models import Base
from semidual.core.tables.features import Features
from tests.servers import Stack

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
MIGRATE = """
import sys
from semidual.core.store.database import Database
from semidual.core.store.migrate import migrate
print(flush=True), input()
migrate(Database(sys.argv[1]))
"""


def test_the_migrated_schema_is_the_declared_one(database):
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_instances_may_migrate_at_once(url):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    processes = [subprocess.Popen([sys.executable, "-c", MIGRATE, url], **pipes) for _ in range(3)]
    for step in (
        lambda p: p.stdout.readline(),
        lambda p: p.stdin.write(b"\n"),
        lambda p: p.communicate(),
    ):
        list(map(step, processes))
    assert [process.returncode for process in processes] == [0, 0, 0]


def test_a_dataset_of_several_blocks_comes_back_exactly(database, rng):
    points, weights = rng.normal(size=(700_001, 2)), rng.uniform(1, 2, 700_001)
    plain = Features(points, [0, 1], ["a", "b"], {}, None)
    weighted = Features(points, [0, 1], ["B", "A"], {}, None, weights)
    with database.write() as session:
        ids = (
            datasets.add(session, None, plain).id,
            datasets.add(session, None, weighted, 0, "w").id,
        )
    source, target, names = datasets.load_pair(database, *ids)
    assert np.array_equal(source.points, points)
    assert np.array_equal(target.points, points[:, ::-1])
    np.testing.assert_allclose(target.probabilities, weights / weights.sum())
    assert source.effective_size == len(points)
    assert names == ["a", "b"]


def test_deleting_a_dataset_frees_its_disk(tmp_path, rng):
    database = Database(f"sqlite:///{tmp_path}/test.db")
    migrate(database)
    with database.write() as session:
        features = Features(rng.normal(size=(10**6, 2)), [0, 1], None, {}, None)
        id_ = datasets.add(session, None, features).id
    database.tidy()
    with database.write() as session:
        datasets.delete(session, id_)
    database.tidy()
    database.engine.dispose()
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 10**6


@pytest.mark.slow
def test_what_the_first_format_stored_still_opens(tmp_path):
    """The fixtures were written by the first release. They are never regenerated."""
    expected = json.loads((FIXTURES / "expected.json").read_text())
    np.testing.assert_allclose(
        semidual.load(FIXTURES / "map.safetensors")(expected["points"]),
        expected["moved"],
        atol=1e-4,
    )

    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "semidual.db").write_bytes((FIXTURES / "semidual.db").read_bytes())
    with Stack(tmp_path).serve() as stack:
        moved = stack.post(
            f"/maps/{expected['map']}/transport", json={"points": expected["points"]}
        )
        np.testing.assert_allclose(moved.json()["points"], expected["moved"], atol=1e-4)
        assert stack.get(f"/maps/{expected['map']}").json()["columns"] == ["a", "b"]
        assert stack.get(f"/experiments/{expected['study']}/rate").json()["slope"] == pytest.approx(
            expected["slope"]
        )
        assert [d["rows"] for d in stack.get("/datasets").json()["items"]] == [300, 300]
        stack.finish(expected["interrupted"])
        assert stack.get(f"/maps/{expected['map']}").json()["quality"]["status_after"] is None
        assert stack.get(f"/experiments/{expected['interrupted']}").json()["map_id"]


def test_what_the_second_schema_stored_still_opens(tmp_path):
    folder = FIXTURES.with_name("format-3")
    expected = json.loads((folder / "expected.json").read_text())
    database = Database(f"sqlite:///{shutil.copy(folder / 'semidual.db', tmp_path)}")
    migrate(database)
    with database.read() as session:
        learned = Map.from_bytes(maps.file(session, maps.get(session, expected["map"])))
        target, source = datasets.page(session, 2, 0)[0]
    _, rows, _ = datasets.load_pair(database, source.id, target.id)
    database.engine.dispose()
    np.testing.assert_allclose(learned(expected["points"]), expected["moved"], rtol=1e-4)
    assert (target.weights, len(rows), set(rows.weights)) == ("w", 500, {0.5, 1})


def test_what_the_third_schema_stored_still_opens(tmp_path):
    folder = FIXTURES.with_name("schema-3")
    expected = json.loads((folder / "expected.json").read_text())
    database = Database(f"sqlite:///{shutil.copy(folder / 'semidual.db', tmp_path)}")
    migrate(database)
    with database.write() as session:
        batches = summaries.batches(session, expected["correction"])
        claim = queue.claim(session)
        truth = Spec.model_validate(experiments.get(session, expected["study"]).spec).problem.truth
        runs = summaries.runs(session, expected["study"])
    paired = datasets.load_truth(database, truth, ["a", "b"], 2)
    problem = Spec.model_validate(claim.spec).problem
    batch, _, _ = datasets.load_pair(database, claim.plan.batch, problem.reference)
    labels = datasets.load_labels(database, claim.plan.batch)
    database.engine.dispose()
    assert [[row.name, row.status] for row in batches] == expected["batches"]
    assert (batch.points[:3].tolist(), set(batch.weights)) == (expected["points"], {0.5, 1})
    assert labels.texts[:3].tolist() == ["T", "", "B"]
    assert [(run.solver, run.status) for run in runs] == [
        ("shift", "succeeded"),
        ("ours", "cancelled"),
    ]
    np.testing.assert_allclose(paired.images, paired.points.points + 1)
