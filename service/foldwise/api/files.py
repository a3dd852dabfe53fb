"""Replies that are files."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import Any

from fastapi import Response
from fastapi.responses import StreamingResponse

from foldwise.errors import Notice
from foldwise.tables.downloads import Download
from foldwise.tables.writing import MEDIA_TYPES

WARNINGS_HEADER = "Foldwise-Warnings"


def file_route(*formats: str) -> dict[str, Any]:
    """The arguments of a route that answers with a file in one of these formats."""
    table = {"type": "object", "properties": {"items": {"type": "array", "items": {"type": "object"}}}}
    binary = {"type": "string", "format": "binary"}
    content = {MEDIA_TYPES[name]: {"schema": table if name == "json" else binary} for name in formats}
    return {"response_class": Response, "responses": {200: {"description": "The table.", "content": content}}}


def send_file(file: Download, notices: Sequence[Notice] = ()) -> Response:
    """No caller's text goes into a header: the name is made of ids, and warnings are given by code."""
    headers = {"X-Content-Type-Options": "nosniff"}
    if file.media_type != MEDIA_TYPES["json"]:
        headers["Content-Disposition"] = f'attachment; filename="{file.name}"'
    if notices:
        headers[WARNINGS_HEADER] = ", ".join(dict.fromkeys(notice.code for notice in notices))
    first = list(islice(file.pieces, 2))
    if len(first) == 1:
        return Response(first[0], media_type=file.media_type, headers=headers)
    return StreamingResponse(chain(first, file.pieces), media_type=file.media_type, headers=headers)
