"""The keys that sign webhooks. There are several while one replaces another."""

import base64
from contextlib import suppress

from pydantic import SecretStr

_SHORTEST_KEY = 24


def webhook_keys(secrets: SecretStr | None) -> list[bytes]:
    words = secrets.get_secret_value().replace(",", " ").split() if secrets else []
    with suppress(ValueError):
        keys = [base64.b64decode(word.removeprefix("whsec_"), validate=True) for word in words]
        if keys and min(map(len, keys)) >= _SHORTEST_KEY:
            return keys
    raise ValueError("webhooks are signed, and need a secret such as whsec_$(openssl rand -base64 32)")
