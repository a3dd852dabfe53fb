"""Who is served while there are no keys: this machine's programs, but not the web pages that its browser has open."""

from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from foldwise.errors import ForbiddenError
from foldwise.wording import quote

_ADVICE = "Make a key with `foldwise keys create --project NAME`"


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    """Of an address or a name. No name is resolved, since its owner decides what it resolves to."""
    address = _as_address(host)
    return address.is_loopback if address else host.lower() == "localhost"


@dataclass(frozen=True)
class KeylessRules:
    """`from_anywhere` is `--allow-unauthenticated`; `names` are those of FOLDWISE_ALLOWED_HOSTS."""

    from_anywhere: bool
    names: tuple[str, ...]

    def refusal(self, client: str, host: str | None, origin: str | None) -> ForbiddenError | None:
        if not (self.from_anywhere or is_loopback(client)):
            message = f"Without keys, this service serves only its own machine, and not {quote(client)}. {_ADVICE}."
            return ForbiddenError("loopback_only", message)
        # A page whose own name was made to resolve to this machine sends that name. No browser leaves it out.
        if host is not None and not self._is_own(host):
            message = (
                f"Without keys, this service does not answer to the name {quote(host)}. {_ADVICE}, call it "
                "`localhost`, or add the name to FOLDWISE_ALLOWED_HOSTS."
            )
            return ForbiddenError("foreign_host", message, "Host")
        if origin is not None and not is_same_origin(origin, host or ""):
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
