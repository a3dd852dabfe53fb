"""The OpenAPI document, made fit for SDK generators."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from foldwise.api.errors import MEDIA_TYPE
from foldwise.api.gate import is_public

_PROBLEM = {
    "description": "Problem details (RFC 9457), with a stable `code`.",
    "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}},
}
_BEARER = {
    "type": "http",
    "scheme": "bearer",
    "description": "From `foldwise keys create --project NAME`. Until the first is made, none is needed.",
}


def build_document(app: FastAPI) -> dict[str, Any]:
    if app.openapi_schema is None:
        document = get_openapi(
            title=app.title,
            version=app.version,
            summary=app.summary,
            routes=app.routes,
            separate_input_output_schemas=False,
        )
        for path, operations in document["paths"].items():
            for operation in operations.values():
                operation["responses"].pop("422", None)
                operation["responses"] |= {"4XX": _PROBLEM, "5XX": _PROBLEM}
                if is_public(path):
                    operation["security"] = []
        document["components"]["securitySchemes"] = {"apiKey": _BEARER}
        # The empty choice is for a service that has no keys yet.
        document["security"] = [{"apiKey": []}, {}]
        for unused in ("HTTPValidationError", "ValidationError"):
            document["components"]["schemas"].pop(unused, None)
        _mark_doubles(document)
        app.openapi_schema = document
    return app.openapi_schema


def _mark_doubles(node: Any) -> None:
    """Without this, generators for Go and others take a number for a float32."""
    if isinstance(node, dict):
        if node.get("type") == "number":
            node.setdefault("format", "double")
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            _mark_doubles(child)
