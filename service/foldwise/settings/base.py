"""What every group of settings shares."""

from pydantic_settings import BaseSettings, SettingsConfigDict


class SettingsGroup(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FOLDWISE_", env_ignore_empty=True, frozen=True)
