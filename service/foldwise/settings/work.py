"""Where things are stored, and how runs are carried out."""

import base64
import binascii
import re
from pathlib import Path
from typing import Annotated

from pydantic import Field, SecretStr, ValidationInfo, field_validator
from pydantic_settings import NoDecode

from foldwise.settings.base import SettingsGroup

_HOST_AND_PORT = re.compile(r"([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:[1-9][0-9]{0,4})?")
_SHORTEST_WEBHOOK_KEY = 24


def webhook_key(secret: SecretStr) -> bytes:
    return base64.b64decode(secret.get_secret_value().removeprefix("whsec_"), validate=True)


class WorkSettings(SettingsGroup):
    data_dir: Path = Path("foldwise-data")
    database_url: str | None = None
    lease_seconds: float = Field(default=15, ge=1, le=86_400)
    task_memory_mb: int | None = Field(default=None, ge=1)
    min_free_mb: int = Field(default=256, ge=0)
    webhook_hosts: Annotated[tuple[str, ...], NoDecode] = ()
    webhook_secret: SecretStr | None = None

    @field_validator("webhook_hosts", mode="before")
    @classmethod
    def _read_hosts(cls, given: str | tuple[str, ...]) -> tuple[str, ...]:
        hosts = tuple(host.lower() for host in (given.replace(",", " ").split() if isinstance(given, str) else given))
        for host in hosts:
            if not _HOST_AND_PORT.fullmatch(host):
                raise ValueError(f"{host!r} is no host. Write them as in hooks.example.com,10.0.0.5:8080")
        return hosts

    @field_validator("webhook_secret")
    @classmethod
    def _check_secret(cls, secret: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if secret is None and not info.data.get("webhook_hosts"):
            return None
        try:
            if secret and len(webhook_key(secret)) >= _SHORTEST_WEBHOOK_KEY:
                return secret
        except binascii.Error:
            pass
        raise ValueError("webhooks are signed, and need a secret such as whsec_$(openssl rand -base64 32)")
