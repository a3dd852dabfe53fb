"""A browser's sign-in: the key, in a cookie that scripts cannot read and other sites cannot use."""

from starlette.requests import HTTPConnection
from starlette.responses import Response

from foldwise.api.hosts import is_same_origin
from foldwise.errors import ForbiddenError

COOKIE = "foldwise_key"
SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"


def begin_session(request: HTTPConnection, response: Response, key: str) -> None:
    # Lax, so that a link in a mail opens its report.
    is_secure = request.url.scheme == "https"
    response.set_cookie(COOKIE, key, path=_cookie_path(request), httponly=True, samesite="lax", secure=is_secure)


def end_session(request: HTTPConnection, response: Response) -> None:
    response.delete_cookie(COOKIE, path=_cookie_path(request), httponly=True, samesite="lax")


def _cookie_path(request: HTTPConnection) -> str:
    """Other services behind the same proxy must not be sent the key."""
    return request.app.state.settings.path_prefix or "/"


def refuse_cross_site(request: HTTPConnection) -> None:
    """SameSite is not enough: another port or subdomain is the same site. A caller with neither header is no page."""
    if request.scope.get("method") in ("GET", "HEAD"):
        return
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if site is not None:
        is_own = site in ("same-origin", "none")
    else:
        is_own = origin is None or is_same_origin(origin, request.headers.get("host", ""))
    if not is_own:
        message = (
            "A page of another site sent this, so nothing was done. Use this service's own pages, or send "
            "`Authorization: Bearer <key>`."
        )
        raise ForbiddenError("foreign_origin", message, "Origin")
