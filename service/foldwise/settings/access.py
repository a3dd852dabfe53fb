"""Who may call the API, and how much one call may ask."""

import re
from typing import Annotated, Literal

from pydantic import Field, field_validator
from pydantic_settings import NoDecode

from foldwise.settings.base import SettingsGroup


class AccessSettings(SettingsGroup):
    allowed_hosts: Annotated[tuple[str, ...], NoDecode] = ()
    max_body_mb: int = Field(default=256, ge=1)
    max_call_values: int = Field(default=50_000_000, ge=1)
    max_call_resampling: int = Field(default=2_000_000_000, ge=1)
    max_queued_runs: int = Field(default=1000, ge=1)
    max_run_seconds: float = Field(default=86_400, gt=0, le=1e9)
    # `foldwise.logs` reads these two itself, since task processes have no settings. Here they are checked.
    log_format: Literal["auto", "json", "text"] = "auto"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _read_names(cls, given: str | tuple[str, ...]) -> tuple[str, ...]:
        names = tuple(map(str.lower, re.findall(r"[^,\s]+", given) if isinstance(given, str) else given))
        if wrong := [name for name in names if not re.fullmatch(r"[a-z0-9_.-]+", name)]:
            raise ValueError(f"{wrong[0]!r} is no host name. Write them without ports, as in api,foldwise.example.com")
        return names
