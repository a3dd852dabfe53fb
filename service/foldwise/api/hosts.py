"""Who is served while there are no keys: this machine's programs, but not the web pages that its browser has open."""

import re
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import Scope

from foldwise.errors import ForbiddenError
from foldwise.wording import quote

_ADVICE = "Make a key with `foldwise keys create --project NAME`"
UNNAMED_CALLER = "a caller behind a proxy"
_PROXY_MARKS = ("via", "forwarded", "x-forwarded-host", "x-forwarded-proto", "x-forwarded-server")


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    """Of an address or a name. No name is resolved, since its owner decides what it resolves to."""
    address = _as_address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def find_caller(scope: Scope) -> str:
    """The first address on the request's way that is not loopback, if any. A local proxy hides none."""
    headers = Headers(scope=scope)
    peer: str = (scope.get("client") or [""])[0]
    named = [
        *re.findall(r"[^,\s]+", ",".join([*headers.getlist("x-forwarded-for"), *headers.getlist("x-real-ip")])),
        *re.findall(r'(?i)\bfor="?([^",;\s]+)', ",".join(headers.getlist("forwarded"))),
    ]
    for address in (peer, *named):
        if not (is_loopback(address) or is_loopback(_name_and_port(f"//{address}")[0])):
            return address
    # So nginx speaks by default. It then adds no header, and passes on whatever the caller claims to be.
    is_bare_nginx = scope.get("http_version") == "1.0" and headers.get("connection", "").lower() == "close"
    is_unnamed = not named and any(mark in headers for mark in _PROXY_MARKS)
    return UNNAMED_CALLER if is_bare_nginx or is_unnamed else peer


@dataclass(frozen=True)
class KeylessRules:
    """`from_anywhere` is `--allow-unauthenticated`; the others are FOLDWISE_ALLOWED_HOSTS and FOLDWISE_CORS_ORIGINS."""

    from_anywhere: bool
    names: tuple[str, ...]
    origins: tuple[str, ...] = ()

    def refusal(self, client: str, host: str | None, origin: str | None) -> ForbiddenError | None:
        if not (self.from_anywhere or is_loopback(client)):
            caller = client if client == UNNAMED_CALLER else quote(client)
            message = f"Without keys, this service serves only its own machine, and not {caller}. {_ADVICE}."
            return ForbiddenError("loopback_only", message)
        # A page whose own name was made to resolve to this machine sends that name. No browser leaves it out.
        if host is not None and not self._is_own(host):
            message = (
                f"Without keys, this service does not answer to the name {quote(host)}. {_ADVICE}, call it "
                "`localhost`, or add the name to FOLDWISE_ALLOWED_HOSTS."
            )
            return ForbiddenError("foreign_host", message, "Host")
        # The origin `*` counts only once there are keys: without them, it would open the data to every web page.
        if origin is not None and origin not in self.origins and not is_same_origin(origin, host or ""):
            message = f"Without keys, this service takes no requests from pages of {quote(origin)}. {_ADVICE}."
            return ForbiddenError("foreign_origin", message, "Origin")
        return None

    def _is_own(self, host: str) -> bool:
        name, _ = _name_and_port(f"//{host}")
        return is_loopback(name) or name in self.names or (self.from_anywhere and _as_address(name) is not None)


def is_same_origin(origin: str, host: str) -> bool:
    """`localhost` and `127.0.0.1` count as one, but another port is another program."""
    (name, port), (own_name, own_port) = _name_and_port(origin), _name_and_port(f"//{host}")
    return bool(name) and port == own_port and (name == own_name or (is_loopback(name) and is_loopback(own_name)))


@lru_cache(maxsize=64)
def _name_and_port(url: str) -> tuple[str, int | None]:
    """The name is empty unless the URL is a host and a port alone."""
    try:
        parts = urlsplit(url)
        is_bare = "@" not in parts.netloc and url.endswith(f"//{parts.netloc}")
        return (parts.hostname or "", parts.port) if is_bare else ("", None)
    except ValueError:
        return "", None


def _as_address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
