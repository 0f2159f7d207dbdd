import os
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings

from tests.servers import Postgres

torch.set_num_threads(1)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("SEMIDUAL_TEST_DATA", Path(__file__).parents[2] / "shared"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process takes all quick tests of the service, so that their fixtures are made once."""
    for item in items:
        if item.path.parent.name == "service":
            item.add_marker(pytest.mark.xdist_group("service"))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def shared():
    """The folder of published data, which the repository does not hold."""
    if not (SHARED / "w2-benchmark").is_dir():
        pytest.skip("set SEMIDUAL_TEST_DATA to a folder with w2-benchmark and cytometry")
    return SHARED


@pytest.fixture(scope="session")
def weights(shared):
    return shared / "w2-benchmark" / "Mix3toMix10"


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server
