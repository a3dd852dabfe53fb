"""The probes' replies."""

from typing import Literal

from foldwise.schemas.base import Reply


class Health(Reply):
    status: Literal["ok"]
    version: str
