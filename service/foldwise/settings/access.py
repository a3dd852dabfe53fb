"""Who may call the API, and how much one call may ask."""

from pydantic import Field

from foldwise.settings.base import SettingsGroup


class AccessSettings(SettingsGroup):
    max_body_mb: int = Field(default=256, ge=1)
