"""Serves the application with uvicorn."""

import socket
import threading

import uvicorn

from foldwise.api.app import create_app
from foldwise.api.calls import Calls
from foldwise.api.errors import MEDIA_TYPE
from foldwise.api.hosts import KeylessRules
from foldwise.api.upgrades import DecliningUpgrades
from foldwise.schemas.problem_details import ProblemDetails
from foldwise.services.run_watch import RunWatch
from foldwise.services.scores import warm_up
from foldwise.store.store import Store

GRACE_SECONDS = 10


class _Http(DecliningUpgrades):
    def send_400_response(self, msg: str) -> None:
        """Problem details, too, for a request that never reaches the application."""
        detail = "This is not valid HTTP. Percent-encode the URL, and keep control characters out of the headers."
        body = ProblemDetails.of(400, "bad_request", detail).model_dump_json().encode()
        headers = f"content-type: {MEDIA_TYPE}\r\ncontent-length: {len(body)}\r\nconnection: close"
        self.transport.write(f"HTTP/1.1 400 Bad Request\r\n{headers}\r\n\r\n".encode() + body)
        self.transport.close()


class Server(uvicorn.Server):
    def __init__(self, store: Store, host: str, port: int, rules: KeylessRules, stop: threading.Event) -> None:
        self._watch, self._calls, self._stop = RunWatch(store), Calls(store), stop
        warm_up()
        config = uvicorn.Config(
            create_app(store, self._watch, rules, self._calls),
            host,
            port,
            http=_Http,
            ws="none",
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=GRACE_SECONDS,
            # Longer than clients keep an idle connection, so it is they who close it and no request is cut off.
            timeout_keep_alive=75,
        )
        super().__init__(config)

    async def on_tick(self, counter: int) -> bool:
        # `stop` holds a signal that came before uvicorn had installed its own handlers.
        return await super().on_tick(counter) or self._stop.is_set()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Requests that are waiting for a run answer now and streams end, rather than hold up the shutdown.
        self._watch.close()
        await super().shutdown(sockets)
        self._calls.close()
