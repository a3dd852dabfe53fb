"""Sends the webhooks of runs that have ended, as the Standard Webhooks specification has them."""

import base64
import hmac
import ssl
import threading
import time
from http import HTTPStatus

import httpx
import structlog
from pydantic_core import to_json

from foldwise import __version__
from foldwise.errors import InvalidInputError
from foldwise.services.webhooks import check_url
from foldwise.settings.work import webhook_key
from foldwise.store import deliveries
from foldwise.store.deliveries import Delivery
from foldwise.store.store import Store

RETRY_SECONDS = (2, 10, 60, 300, 1800, 7200, 18_000, 36_000, 86_400)
TIMEOUT_SECONDS = 15
# Longer than connecting, sending and waiting for the answer can take together.
HOLD_SECONDS = 4 * TIMEOUT_SECONDS
# So that a receiver that hangs does not hold up the others.
AT_ONCE = 16

log = structlog.get_logger()


class Webhooks:
    def __init__(self, store: Store) -> None:
        assert store.settings.webhook_secret is not None
        self._store, self._key = store, webhook_key(store.settings.webhook_secret)
        self._senders: list[threading.Thread] = []
        self._http = httpx.Client(
            # A redirect or a proxy would lead to a host that is not on the list.
            follow_redirects=False,
            trust_env=False,
            verify=ssl.create_default_context(),
            timeout=TIMEOUT_SECONDS,
            headers={"user-agent": f"Foldwise/{__version__}", "content-type": "application/json"},
        )

    def send_due(self) -> None:
        self._senders = [sender for sender in self._senders if sender.is_alive()]
        while len(self._senders) < AT_ONCE and (delivery := self._take()):
            self._senders.append(threading.Thread(target=self._deliver, args=(delivery,), daemon=True))
            self._senders[-1].start()

    def close(self, seconds: float = 3) -> None:
        """What is not answered by then is sent again later."""
        deadline = time.monotonic() + seconds
        for sender in self._senders:
            sender.join(deadline - time.monotonic())
        self._http.close()

    def _take(self) -> Delivery | None:
        with self._store.database.read() as connection:
            if not deliveries.any_due(connection):
                return None
        with self._store.database.write() as connection:
            return deliveries.take(connection, HOLD_SECONDS)

    def _deliver(self, delivery: Delivery) -> None:
        own_log = log.bind(run_id=delivery.run["id"], tries=delivery.tries)
        retry_seconds = RETRY_SECONDS[delivery.tries - 1] if delivery.tries <= len(RETRY_SECONDS) else None
        try:
            # Again, since the list may have changed since the run was accepted.
            check_url(self._store.settings, delivery.url)
            status = self._post(delivery)
            if httpx.codes.is_success(status) or status == HTTPStatus.GONE:
                retry_seconds = None
            own_log.info("sent a webhook", status=status, retry_seconds=retry_seconds)
        except (httpx.HTTPError, InvalidInputError, UnicodeError) as error:
            own_log.warning("cannot send a webhook", error=repr(error), retry_seconds=retry_seconds)
        try:
            with self._store.database.write() as connection:
                deliveries.settle(connection, delivery, retry_seconds)
        except Exception as error:
            own_log.warning("cannot record a webhook, so it will be sent again", error=str(error))

    def _post(self, delivery: Delivery) -> int:
        run = delivery.run
        body = to_json({"type": f"run.{run['status']}", "timestamp": run["finished_at"], "data": run})
        message_id, timestamp = f"msg_{run['id']}", str(int(time.time()))
        signature = hmac.digest(self._key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
        headers = {
            "webhook-id": message_id,
            "webhook-timestamp": timestamp,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        # Streamed, so that the answer's body is never read.
        with self._http.stream("POST", delivery.url, content=body, headers=headers) as response:
            return response.status_code
