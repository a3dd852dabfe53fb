"""Clients that send an API key."""

from tests.support.service import Api


def with_key(api, key):
    client = Api(api.base_url.port)
    client.headers["Authorization"] = f"Bearer {key}"
    return client
