"""How large a table may be."""

from pydantic import Field

from foldwise.settings.base import SettingsGroup


class ReadingSettings(SettingsGroup):
    max_upload_mb: int = Field(default=2048, ge=1)
