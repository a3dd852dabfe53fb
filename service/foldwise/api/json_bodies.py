"""Reads a JSON body: up to a size, up to a depth, and without dropping a value in silence."""

import json
from collections import Counter
from typing import Any

from fastapi import Request
from pydantic_core import from_json

from foldwise.api.errors import ProblemError
from foldwise.errors import InvalidInputError, TooLargeError
from foldwise.wording import quote

# The parser's own limit.
MAX_DEPTH = 200


async def read_body(request: Request) -> bytes:
    limit_mb = request.app.state.settings.max_body_mb
    chunks, size, declared = [], 0, int(request.headers.get("content-length", 0))
    if declared <= limit_mb * 2**20:
        async for chunk in request.stream():
            chunks.append(chunk)
            if (size := size + len(chunk)) > limit_mb * 2**20:
                break
        else:
            return b"".join(chunks)
    message = (
        f"A JSON body may have {limit_mb:,} MB (FOLDWISE_MAX_BODY_MB), and this one has more. "
        "Upload the data to `/v1/datasets`, and name it by its id."
    )
    raise TooLargeError("body_too_large", message)


def parse(body: bytes) -> Any:
    body = body.removeprefix(b"\xef\xbb\xbf")
    try:
        # Faster than the standard parser, and it refuses half a surrogate pair, which nothing could store.
        document = from_json(body, cache_strings="keys")
    except ValueError as error:
        if "recursion limit" in str(error):
            message = (
                f"The body nests more than {MAX_DEPTH} levels deep, which no request does. `/docs` has the shapes."
            )
            raise InvalidInputError("json_too_deep", message) from None
        raise ProblemError(400, "invalid_json", f"The body is not valid JSON: {error}. Correct it.") from None
    if _may_have_dropped_a_name(body, _count_names(document)):
        json.loads(body, object_pairs_hook=_refuse_repeats, parse_float=len)
    return document


def _may_have_dropped_a_name(body: bytes, n_kept: int) -> bool:
    """Each name in the text has a colon of its own, after a quote or a space. Counting is far quicker than parsing."""
    return n_kept < body.count(b":") and n_kept < sum(body.count(bytes([before]) + b":") for before in b'" \t\r\n')


def _count_names(node: Any) -> int:
    """Never too many. It may be too few, since it looks neither along a column of cells nor inside a row."""
    if isinstance(node, dict):
        return len(node) + sum(map(_count_names, node.values()))
    if isinstance(node, list) and node and isinstance(node[0], dict):
        return sum(len(row) for row in node if isinstance(row, dict))
    return 0


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) < len(pairs):
        ((name, times),) = Counter(name for name, _ in pairs).most_common(1)
        message = f"The name {quote(name)} occurs {times} times in one JSON object. Give it once."
        raise InvalidInputError("repeated_field", message)
