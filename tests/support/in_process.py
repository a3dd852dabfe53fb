"""The real server on loopback, but in a thread of the tests' process, which spares seconds of imports."""

import threading
from contextlib import closing, contextmanager, nullcontext
from unittest.mock import patch

from foldwise.api.hosts import KeylessRules
from foldwise.api.server import Server
from foldwise.services.built_ins import BUILT_INS
from foldwise.settings import Settings
from foldwise.store.store import Store
from foldwise.worker.worker import running_worker
from tests.support.service import Api, free_port, wait_until


@contextmanager
def serving_here(settings, workers=0, built_ins=("iris",)):
    """Yields a client, whose `store` is the service's. Reading adult would cost each project a second or two."""
    port, stop = free_port(), threading.Event()
    with (
        patch.dict(BUILT_INS, {name: BUILT_INS[name] for name in built_ins}, clear=True),
        closing(Store.open(Settings(**settings))) as store,
        Api(port) as api,
    ):
        thread = threading.Thread(target=Server(store, "127.0.0.1", port, KeylessRules(False, ()), stop).run)
        thread.start()
        try:
            with running_worker(store, store.settings, workers) if workers else nullcontext():
                wait_until(api.is_up, "the service to start")
                api.store = store
                yield api
        finally:
            stop.set()
            thread.join()
