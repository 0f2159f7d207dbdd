import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import semidual
from semidual.core.errors import InvalidInput
from semidual.core.store import datasets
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
    points = rng.normal(size=(700_001, 2))
    with database.write() as session:
        ids = [
            datasets.add(session, None, Features(points, [0, 1], names, [], None)).id
            for names in (["a", "b"], ["B", "A"])
        ]
    source, target, names = datasets.load_pair(database, *ids)
    assert np.array_equal(source, points)
    assert np.array_equal(target, points[:, ::-1])
    assert names == ["a", "b"]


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


def test_a_second_format_map_with_narrow_columns_still_opens():
    folder = FIXTURES.with_name("format-2")
    expected = json.loads((folder / "expected.json").read_text())
    moved = semidual.load(folder / "map.safetensors")(expected["points"])
    np.testing.assert_allclose(moved, expected["moved"], rtol=1e-4)


def test_a_damaged_or_newer_map_is_refused(tmp_path):
    data = (FIXTURES / "map.safetensors").read_bytes()
    newer = data.replace(b'"format_version":"1"', b'"format_version":"9"')
    for content, message in [(data[:-9], "not a whole"), (newer, "Upgrade")]:
        (tmp_path / "map").write_bytes(content)
        with pytest.raises(InvalidInput, match=message):
            semidual.load(tmp_path / "map")
