"""How large a table may be, and what reading one may cost."""

from pydantic import Field

from foldwise.settings.base import SettingsGroup


class ReadingSettings(SettingsGroup):
    max_upload_mb: int = Field(default=2048, ge=1)
    max_unpacked_mb: int = Field(default=2048, ge=1)
    max_rows: int = Field(default=50_000_000, ge=1, le=2**31 - 1)
    max_columns: int = Field(default=10_000, ge=1)
    max_json_depth: int = Field(default=32, ge=1, le=500)
    read_memory_mb: int | None = Field(default=None, ge=1)
    read_seconds: float = Field(default=900, gt=0)
    read_processes: int = Field(default=4, ge=1)
