"""Who may call the API, and how much one call may ask."""

import re
from typing import Annotated, Literal

from pydantic import Field, field_validator
from pydantic_settings import NoDecode

from foldwise.settings.base import SettingsGroup

_ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?")
# Under one of these, a path with the prefix could not be told from a path without it.
_OWN_FOLDERS = (
    *("v1", "docs", "static-offline-docs", "openapi.json", "metrics", "healthz", "readyz"),
    *("datasets", "runs", "models", "monitors", "studies", "sign-in", "sign-out"),
)


class AccessSettings(SettingsGroup):
    allowed_hosts: Annotated[tuple[str, ...], NoDecode] = ()
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()
    path_prefix: str = ""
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

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _read_origins(cls, given: str | tuple[str, ...]) -> tuple[str, ...]:
        written = re.findall(r"[^,\s]+", given) if isinstance(given, str) else given
        # Browsers send an origin in lower case, with no slash at its end and without its scheme's usual port.
        origins = [re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", o.lower().rstrip("/")) for o in written]
        if wrong := [origin for origin in origins if not _ORIGIN.fullmatch(origin)]:
            raise ValueError(
                f"{wrong[0]!r} is no origin. Write them as in https://app.example.com,http://localhost:3000"
            )
        return tuple(origins)

    @field_validator("path_prefix")
    @classmethod
    def _check_prefix(cls, given: str) -> str:
        prefix = given.rstrip("/")
        if not re.fullmatch(r"(/[\w~-][\w.~-]*)*", prefix, re.ASCII):
            raise ValueError("write it as /foldwise or as /tools/foldwise")
        if prefix and (first := prefix.split("/")[1]) in _OWN_FOLDERS:
            raise ValueError(f"/{first} is one of the service's own paths; begin with another name, such as /foldwise")
        return prefix
