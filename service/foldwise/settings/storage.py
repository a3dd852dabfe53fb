"""How the database and the bucket are reached, beyond their addresses."""

import re
from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr, field_validator

from foldwise.settings.base import SettingsGroup


class StorageSettings(SettingsGroup):
    database_connections: int = Field(default=15, ge=2)
    database_listen: bool = True
    s3_credentials: Literal["keys", "web_identity", "container", "instance"] = "keys"
    s3_credentials_url: str | None = None
    s3_session_token: SecretStr | None = None
    s3_role_arn: str | None = None
    s3_token_file: Path | None = None

    @field_validator("s3_credentials_url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url is None or re.fullmatch(r"https?://([\w.-]+|\[[0-9a-fA-F:.]+\])(:[0-9]{1,5})?(/[!-~]*)?", url, re.ASCII):
            return url
        raise ValueError("write it as https://host/path or as http://host:port/path")
