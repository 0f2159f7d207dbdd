import pytest

from semidual.core.store.database import Database
from semidual.core.store.migrate import migrate
from tests.servers import BACKENDS


@pytest.fixture(params=BACKENDS)
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def database(url):
    database = Database(url)
    migrate(database)
    yield database
    database.engine.dispose()
