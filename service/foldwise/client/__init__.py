"""The Python client. Only the names here are public; the modules beside this one may change."""

from foldwise.client.client import Client
from foldwise.client.errors import ApiError, ClientError, RunError

__all__ = ["ApiError", "Client", "ClientError", "RunError"]
