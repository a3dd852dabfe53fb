"""Serves the application with uvicorn."""

import socket

import uvicorn

from foldwise.api.app import create_app
from foldwise.services.endings import Endings
from foldwise.store.store import Store

GRACE_SECONDS = 10


class Server(uvicorn.Server):
    def __init__(self, store: Store, host: str, port: int) -> None:
        self._endings = Endings(store)
        app = create_app(store, self._endings)
        # Longer than clients keep an idle connection, so it is they who close it and no request is cut off.
        super().__init__(
            uvicorn.Config(app, host, port, timeout_graceful_shutdown=GRACE_SECONDS, timeout_keep_alive=75)
        )

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Requests that are waiting for a run answer 202 now, rather than hold up the shutdown.
        self._endings.close()
        await super().shutdown(sockets)
