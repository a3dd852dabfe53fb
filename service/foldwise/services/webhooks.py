"""Where a webhook may go."""

import httpx

from foldwise.errors import InvalidInputError
from foldwise.settings import Settings
from foldwise.wording import quote

_DEFAULT_PORTS = {"http": 80, "https": 443}


def check_url(settings: Settings, url: str) -> None:
    """Reads the URL with the library that sends to it, so that the two cannot disagree about its host."""
    host, port = _destination(url)
    if not {host, f"{host}:{port}"}.intersection(settings.webhook_hosts):
        message = (
            f"This service sends no webhooks to {quote(f'{host}:{port}')}. Leave `webhook_url` out, or ask the "
            "operator to add the host to FOLDWISE_WEBHOOK_HOSTS."
        )
        raise InvalidInputError("webhook_host_not_allowed", message, "webhook_url")


def _destination(url: str) -> tuple[str, int]:
    try:
        parsed = httpx.URL(url)
        host = parsed.raw_host.decode("ascii").lower()
        port = _DEFAULT_PORTS.get(parsed.scheme, 0) if parsed.port is None else parsed.port
        if parsed.scheme in _DEFAULT_PORTS and host and 0 < port < 2**16 and not parsed.userinfo:
            return f"[{host}]" if ":" in host else host, port
    except (httpx.InvalidURL, ValueError):
        pass
    message = "`webhook_url` must be an http:// or https:// URL with a host, and without a user or a password."
    raise InvalidInputError("invalid_webhook_url", message, "webhook_url")
