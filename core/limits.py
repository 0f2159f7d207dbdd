"""How much a fit or the service accepts. Each limit is a setting: SEMIDUAL_MAX_ROWS, and so on."""

from pydantic import PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from semidual.core.errors import TooLarge


class Limits(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SEMIDUAL_", env_ignore_empty=True)

    max_body_bytes: PositiveInt = 2**30
    max_spec_bytes: PositiveInt = 2**18
    max_decompressed_bytes: PositiveInt = 2**31
    max_rows: PositiveInt = 10_000_000
    max_dim: PositiveInt = 2048
    max_network_parameters: PositiveInt = 50_000_000
    max_batch_size: PositiveInt = 65_536
    max_activation_bytes: PositiveInt = 2**31
    max_rademacher_rows: PositiveInt = 100_000
    max_runs: PositiveInt = 2000
    max_queued_runs: PositiveInt = 20_000

    def check(self, limit: str, amount: int, what: str) -> None:
        if amount > (most := getattr(self, limit)):
            raise TooLarge(
                f"{what}: {amount:,} is past the limit of {most:,}. "
                f"Send less, or raise SEMIDUAL_{limit.upper()}."
            )

    def check_shape(self, rows: int, columns: int, what: str = "the table") -> None:
        self.check("max_rows", rows, f"Rows in {what}")
        self.check("max_decompressed_bytes", 8 * rows * columns, f"Bytes in {what} as numbers")
