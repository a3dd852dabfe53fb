"""Settings, read from `FOLDWISE_*` variables."""

from pathlib import Path

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FOLDWISE_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("foldwise-data")
    database_url: str | None = None
    lease_seconds: float = Field(default=15, ge=1, le=86_400)
    task_memory_mb: int | None = Field(default=None, ge=1)
