"""Where things are stored, and how runs and large calls are carried out."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from pydantic import Field, SecretStr, ValidationInfo, field_validator
from pydantic_settings import NoDecode

from foldwise.settings.base import SettingsGroup
from foldwise.settings.webhook_secrets import webhook_keys

_HOST_AND_PORT = re.compile(r"([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:[1-9][0-9]{0,4})?")

Days = Annotated[float, Field(gt=0, le=36_500)]


class WorkSettings(SettingsGroup):
    data_dir: Path = Path("foldwise-data")
    database_url: str | None = None
    blob_url: str | None = None
    s3_endpoint: str | None = None
    s3_region: str = "us-east-1"
    s3_access_key_id: str | None = None
    s3_secret_access_key: SecretStr | None = None
    blob_cache_mb: int = Field(default=4096, ge=0)
    dask_scheduler: str | None = None
    heartbeat_file: Path | None = None
    lease_seconds: float = Field(default=15, ge=1, le=86_400)
    task_memory_mb: int | None = Field(default=None, ge=1)
    call_processes: int = Field(default=4, ge=1)
    call_memory_mb: int | None = Field(default=None, ge=1)
    call_seconds: float = Field(default=900, gt=0)
    call_wait_seconds: float = Field(default=45, gt=0)
    max_waiting_calls: int = Field(default=100, ge=0)
    min_free_mb: int = Field(default=256, ge=0)
    idempotency_hours: float = Field(default=24, gt=0, le=876_000)
    run_retention_days: Days | None = None
    dataset_retention_days: Days | None = None
    webhook_hosts: Annotated[tuple[str, ...], NoDecode] = ()
    webhook_secret: SecretStr | None = None

    @field_validator("blob_url")
    @classmethod
    def _check_blob_url(cls, url: str | None) -> str | None:
        if url is None or re.fullmatch(r"s3://[\w.-]+(/[\w./-]*)?|file:///.+", url):
            return url
        raise ValueError("write it as s3://bucket/prefix or as file:///path/to/folder")

    @field_validator("s3_endpoint")
    @classmethod
    def _check_endpoint(cls, url: str | None) -> str | None:
        if url is None or re.fullmatch(rf"https?://{_HOST_AND_PORT.pattern}(/[\w./-]*)?", url.lower()):
            return url
        raise ValueError("write it as https://host or as http://host:port")

    @field_validator("dask_scheduler")
    @classmethod
    def _check_scheduler(cls, address: str | None) -> str | None:
        if address is None:
            return None
        if not re.fullmatch(rf"(tcp://|tls://)?{_HOST_AND_PORT.pattern}(?<=[0-9])", address.lower()):
            raise ValueError("write it as tcp://host:8786")
        if find_spec("distributed") is None:
            raise ValueError("Dask is not installed; install Foldwise with its extra `dask`")
        return address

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
        if secret is not None or info.data.get("webhook_hosts"):
            webhook_keys(secret)
        return secret
