"""Reads a JSON body: up to a size, up to a depth, and without dropping a value in silence."""

import re
from collections.abc import AsyncIterator
from typing import Any

import jiter
from fastapi import Request

from foldwise.api.errors import ProblemError
from foldwise.errors import InvalidInputError, TooLargeError
from foldwise.wording import quote

# The parser's own limit.
MAX_DEPTH = 200


async def read_body(request: Request) -> bytes:
    return b"".join([chunk async for chunk in within_limit(request, request.stream())])


async def within_limit(request: Request, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    limit_mb = request.app.state.settings.max_body_mb
    size, declared = 0, int(request.headers.get("content-length", 0))
    if declared <= limit_mb * 2**20:
        async for chunk in chunks:
            if (size := size + len(chunk)) > limit_mb * 2**20:
                break
            yield chunk
        else:
            return
    message = (
        f"A JSON body may have {limit_mb:,} MB (FOLDWISE_MAX_BODY_MB), and this one has more. "
        "Upload the data to `/v1/datasets`, and name it by its id."
    )
    raise TooLargeError("body_too_large", message)


def parse(body: bytes) -> Any:
    try:
        # Faster than the standard parser, and it refuses half a surrogate pair, which nothing could store.
        return jiter.from_json(body.removeprefix(b"\xef\xbb\xbf"), cache_mode="keys", catch_duplicate_keys=True)
    except ValueError as error:
        if repeated := re.match(r'(?s)Detected duplicate key "(.*)" at line', str(error)):
            message = f"The name {quote(repeated[1])} occurs 2 times or more in one JSON object. Give it once."
            raise InvalidInputError("repeated_field", message) from None
        if "recursion limit" in str(error):
            message = (
                f"The body nests more than {MAX_DEPTH} levels deep, which no request does. `/docs` has the shapes."
            )
            raise InvalidInputError("json_too_deep", message) from None
        raise ProblemError(400, "invalid_json", f"The body is not valid JSON: {error}. Correct it.") from None
