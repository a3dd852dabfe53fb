"""Replies that are files."""

from collections.abc import Sequence
from typing import Any

from fastapi import Response

from foldwise.errors import Notice
from foldwise.tables.writing import MEDIA_TYPES, File

WARNINGS_HEADER = "Foldwise-Warnings"


def file_route(*formats: str) -> dict[str, Any]:
    """The arguments of a route that answers with a file in one of these formats."""
    table = {"type": "object", "properties": {"items": {"type": "array", "items": {"type": "object"}}}}
    binary = {"type": "string", "format": "binary"}
    content = {MEDIA_TYPES[name]: {"schema": table if name == "json" else binary} for name in formats}
    return {"response_class": Response, "responses": {200: {"description": "The table.", "content": content}}}


def send_file(file: File, notices: Sequence[Notice] = ()) -> Response:
    """No caller's text goes into a header: the name is made of ids, and warnings are given by code."""
    headers = {"X-Content-Type-Options": "nosniff"}
    if file.media_type != MEDIA_TYPES["json"]:
        headers["Content-Disposition"] = f'attachment; filename="{file.name}"'
    if notices:
        headers[WARNINGS_HEADER] = ", ".join(dict.fromkeys(notice.code for notice in notices))
    return Response(file.content, media_type=file.media_type, headers=headers)
