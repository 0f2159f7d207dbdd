"""The service's settings, from SEMIDUAL_* environment variables."""

from pathlib import Path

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
        return self.database_url or f"sqlite:///{self.file('semidual.db')}"

    @property
    def broker(self) -> str:
        return self.broker_url or f"sqla+sqlite:///{self.file('broker.db')}"

    def file(self, name: str) -> Path:
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.data_dir.resolve() / name
