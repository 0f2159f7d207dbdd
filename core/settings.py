"""The service's settings, from SEMIDUAL_* environment variables."""

from pathlib import Path
from urllib.parse import quote

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr

from semidual.core.limits import Limits


class Settings(Limits):
    data_dir: Path = Path("semidual-data")
    database_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)
    benchmark_dir: Path | None = None

    token: SecretStr | None = None
    published_host: str | None = None

    threads: PositiveInt | None = None
    lease_seconds: PositiveFloat = 20
    checkpoint_seconds: PositiveFloat = 15
    max_attempts: PositiveInt = 3
    map_cache_bytes: PositiveInt = 2**29

    @property
    def database(self) -> str:
        return self.database_url or self._sqlite("semidual.db")

    @property
    def broker(self) -> str:
        return self.broker_url or f"sqla+{self._sqlite('broker.db')}"

    def _sqlite(self, name: str) -> str:
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return f"sqlite:///{quote((self.data_dir.resolve() / name).as_posix(), safe='/:')}"
