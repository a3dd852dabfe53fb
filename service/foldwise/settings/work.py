"""Where things are stored, and how runs are carried out."""

from pathlib import Path

from pydantic import Field

from foldwise.settings.base import SettingsGroup


class WorkSettings(SettingsGroup):
    data_dir: Path = Path("foldwise-data")
    database_url: str | None = None
    lease_seconds: float = Field(default=15, ge=1, le=86_400)
    task_memory_mb: int | None = Field(default=None, ge=1)
    min_free_mb: int = Field(default=256, ge=0)
