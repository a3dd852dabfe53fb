"""API keys for a test's service, and clients that send them."""

import os
import subprocess
from contextlib import closing

from foldwise.services.keys import create_key
from foldwise.settings import Settings
from foldwise.store.store import Store
from tests.support.service import FOLDWISE, Api


def keys_command(settings, *arguments):
    environment = {f"FOLDWISE_{name.upper()}": str(value) for name, value in settings.items() if value}
    environment |= {name: value for name, value in os.environ.items() if not name.startswith("FOLDWISE_")}
    return subprocess.run([*FOLDWISE, "keys", *arguments], env=environment, capture_output=True, text=True)


def make_key(settings, project):
    """As `foldwise keys create` does, without the cost of a process."""
    with closing(Store.open(Settings(**settings))) as store:
        return create_key(store, project)


def with_key(api, key):
    client = Api(api.base_url.port)
    client.headers["Authorization"] = f"Bearer {key}"
    return client
