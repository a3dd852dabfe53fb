"""HTTP with the service: the key, retries, errors and pages."""

import random
import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from typing import Any
from urllib.parse import quote

import httpx

from foldwise import __version__
from foldwise.client.errors import ApiError, ClientError
from foldwise.client.replies import M, read
from foldwise.client.values import to_json
from foldwise.schemas.problem_details import ProblemDetails

CONNECT_SECONDS = 10
FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 30
# An address that has never answered is more likely wrong than down.
RETRIES_BEFORE_CONTACT = 2
_PASSING_TROUBLE = (429, 502, 503, 504)

Fields = Mapping[str, Any]


def path_of(template: str, *resources: Any) -> str:
    """Each resource is an id, or a reply that has one."""
    ids = (str(getattr(resource, "id", resource)) for resource in resources)
    # The service decodes a path before it routes it, so a slash is encoded twice.
    return template.format(*(quote(id_.replace("/", "%2F")).replace(".", "%2E") for id_ in ids))


class Connection:
    def __init__(
        self, server: str, key: str | None, timeout: float, retries: int, transport: httpx.BaseTransport | None
    ) -> None:
        url = _read_address(server)
        if key and not (key.isascii() and key.isprintable()):
            raise ClientError("The API key has characters that no key has. Copy it again.")
        if transport is None and url.host in ("localhost", "127.0.0.1", "::1"):
            # httpx would send even these to the environment's proxy.
            transport = httpx.HTTPTransport()
        self._http = httpx.Client(
            base_url=url,
            headers={"User-Agent": f"foldwise/{__version__}"} | ({"Authorization": f"Bearer {key}"} if key else {}),
            timeout=httpx.Timeout(timeout, connect=min(timeout, CONNECT_SECONDS)),
            transport=transport,
        )
        self._name = str(url.copy_with(userinfo=b""))
        self._retries, self._has_answered = retries, False

    def close(self) -> None:
        self._http.close()

    def get(self, shape: type[M], path: str, params: Fields | None = None) -> M:
        return self.parse(shape, self.send("GET", path, params=params))

    def post(self, shape: type[M], path: str, fields: Fields) -> M:
        """A field that is None is left to its default."""
        body = {name: value for name, value in fields.items() if value is not None}
        key = body.pop("idempotency_key", None)
        return self.parse(shape, self.send("POST", path, json=body, idempotency_key=key))

    def items(self, page: type[M], path: str, params: Fields | None = None) -> Iterator[Any]:
        """Those of every page, fetched as they are needed."""
        cursor = None
        while True:
            reply: Any = self.get(page, path, {**(params or {}), "cursor": cursor})
            yield from reply.items
            if (cursor := reply.next_cursor) is None:
                return

    def parse(self, shape: type[M], response: httpx.Response) -> M:
        try:
            return read(shape, response.json())
        except ValueError as error:
            advice = "Check that it is a Foldwise service, and not older than this client."
            raise ClientError(f"The reply of {self._name} is no {shape.__name__}. {advice}") from error

    def send(
        self,
        method: str,
        path: str,
        *,
        params: Fields | None = None,
        json: Any = None,
        content: Callable[[], Iterable[bytes]] | None = None,
        headers: Mapping[str, str] | None = None,
        idempotency_key: str | None = None,
        timeout: float | None = None,
        stream: bool = False,
    ) -> httpx.Response:
        """Every request may be sent again: a POST has its key, and the other methods repeat safely by themselves."""
        body = None if json is None else to_json(json)
        headers = {**({} if body is None else {"Content-Type": "application/json"}), **(headers or {})}
        if method == "POST":
            headers["Idempotency-Key"] = idempotency_key or secrets.token_hex(16)
        options: dict[str, Any] = {"headers": headers, "timeout": timeout or self._http.timeout}
        if given := {name: value for name, value in (params or {}).items() if value is not None}:
            options["params"] = given
        failures = 0
        while True:
            request = self._http.build_request(method, path, content=content() if content else body, **options)
            try:
                response = self._exchange(request, stream)
            except httpx.RequestError as error:
                self.pause(failures, error)
            else:
                # The try whose answer was lost may have done the deleting.
                if response.is_success or (failures and method == "DELETE" and response.status_code == 404):
                    return response
                refusal = self._refusal(response)
                if response.status_code not in _PASSING_TROUBLE or refusal.code == "not_ready":
                    raise refusal
                self.pause(failures, refusal, response.headers.get("Retry-After", ""))
            failures += 1

    def pause(self, failures: int, trouble: Exception, retry_after: str = "") -> None:
        """Before the next try; or raises, if the earlier `failures` have used up the retries."""
        is_unknown = isinstance(trouble, httpx.ConnectError | httpx.ConnectTimeout) and not self._has_answered
        if failures >= (min(self._retries, RETRIES_BEFORE_CONTACT) if is_unknown else self._retries):
            if isinstance(trouble, ClientError):
                raise trouble
            cause = str(trouble) or type(trouble).__name__
            advice = "Check the address, and that `foldwise serve` is running there."
            raise ClientError(f"No answer from {self._name} ({cause}). {advice}") from trouble
        # At random, so that clients which failed together do not come back together.
        backoff = FIRST_PAUSE_SECONDS * 2 ** min(failures, 10) * random.uniform(1, 1.5)
        time.sleep(min(max(backoff, int(retry_after) if retry_after.isdecimal() else 0), LONGEST_PAUSE_SECONDS))

    def _exchange(self, request: httpx.Request, stream: bool) -> httpx.Response:
        response = self._http.send(request, stream=True)
        self._has_answered = True
        if not (stream and response.is_success):
            with closing(response):
                response.read()
        return response

    def _refusal(self, response: httpx.Response) -> ApiError:
        with suppress(ValueError):
            return ApiError(read(ProblemDetails, response.json()), response.headers.get("X-Request-ID"))
        status, title = response.status_code, response.reason_phrase
        moved = f" It points to {response.headers['Location']}." if response.has_redirect_location else ""
        detail = (
            f"{self._name} answered {status} {title}, but not as Foldwise does.{moved} Check the address, and any "
            "proxy in front of the service."
        )
        return ApiError(
            ProblemDetails(type="about:blank", title=title, status=status, code="http_error", detail=detail, errors=[])
        )


def _read_address(server: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(server)
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16:
            return url
    raise ClientError("The server's address is no HTTP URL. Write it whole, as in http://localhost:8000.")
