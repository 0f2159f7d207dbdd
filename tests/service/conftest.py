import subprocess

import numpy as np
import pytest

from semidual.core.problems.pairs import clusters
from tests.servers import BACKENDS, Stack

CLUSTERS = {"benchmark": "clusters", "dim": 2}
QUICK = {"steps": 60}
STUDY = {"problem": CLUSTERS, "sample_sizes": [100, 1000], "seeds": 2, "solver": QUICK}
ENDLESS = {"kind": "fit", "problem": CLUSTERS, "solver": {"steps": 10**7}}


@pytest.fixture(scope="package", params=BACKENDS)
def stack(request, tmp_path_factory):
    """A service that tests share, and so must leave with nothing running."""
    with Stack.on(request.param, request, tmp_path_factory.mktemp("stack")) as stack:
        yield stack.serve(workers=2)


@pytest.fixture(params=BACKENDS)
def own_stack(request, tmp_path):
    """A service that is not started yet, and that a test may break."""
    with Stack.on(request.param, request, tmp_path, lease_seconds=4, checkpoint_seconds=1) as stack:
        yield stack


@pytest.fixture
def small_disk(tmp_path):
    """The data folder of a stack in `tmp_path`, as a disk of 8 MB."""
    (disk := tmp_path / "data").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]).returncode:
        pytest.skip("needs the right to mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.fixture(scope="package")
def study(stack):
    return stack.finish(stack.submit(STUDY | {"entropic": True, "rademacher": True}))


@pytest.fixture(scope="package")
def tables(stack):
    """Two CSV files of the `clusters` pair, with ids and with their columns in different orders."""
    source, target = clusters(2).sample(1500, 1500, np.random.default_rng(0))
    paths = stack.folder / "control.csv", stack.folder / "treated.csv"
    paths[0].write_text(
        "id,a,b\n" + "".join(f"{i:04},{a},{b}\n" for i, (a, b) in enumerate(source))
    )
    paths[1].write_text("B,A\n" + "".join(f"{b},{a}\n" for a, b in target))
    return paths


@pytest.fixture(scope="package")
def fitted(stack, tables):
    source, target = (
        stack.post("/datasets", files={"file": (p.name, p.read_bytes())}).json()["id"]
        for p in tables
    )
    return stack.finish(stack.submit({"problem": {"source": source, "target": target}}))
