"""The OpenAPI document, made fit for SDK generators."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from foldwise.api.errors import MEDIA_TYPE
from foldwise.api.exemplifying import add_examples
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
_INTRODUCTION = """
The datasets `iris` and `adult` always exist, so the examples work as they stand. Where one has `ID`, put in the id
that the example it names has given.

A run's POST answers 202 at once. With `Prefer: wait=60` it answers 201 as soon as the run has ended, in whatever
`status`. A value that is undefined is null, with a reason. Later versions may add fields, codes and kinds.
""".strip()
_TAGS = {
    "scores": "Scores of predictions that are sent in the request. Nothing is stored.",
    "datasets": "Immutable, typed tables.",
    "runs": "Work that is stored, and carried out by a worker.",
    "models": "What fits and tunings have stored, and its predictions.",
    "studies": "Searches for a model that is trained elsewhere.",
    "reports": "Runs and studies as HTML, and their plots as SVG.",
    "health": "Probes, and metrics for Prometheus.",
}


def build_document(app: FastAPI) -> dict[str, Any]:
    if app.openapi_schema is None:
        document = get_openapi(
            title=app.title,
            version=app.version,
            summary=app.summary,
            description=_INTRODUCTION,
            tags=[{"name": name, "description": description} for name, description in _TAGS.items()],
            routes=app.routes,
            separate_input_output_schemas=False,
        )
        for path, operations in document["paths"].items():
            for operation in operations.values():
                operation["responses"].pop("422", None)
                operation["responses"] |= {"4XX": _PROBLEM, "5XX": _PROBLEM}
                _leave_out_nulls(operation)
                _make_files_readable(operation)
                if is_public(path):
                    operation["security"] = []
        document["components"]["securitySchemes"] = {"apiKey": _BEARER}
        # The empty choice is for a service that has no keys yet.
        document["security"] = [{"apiKey": []}, {}]
        for unused in ("HTTPValidationError", "ValidationError"):
            document["components"]["schemas"].pop(unused, None)
        _mark_doubles(document)
        add_examples(document)
        app.openapi_schema = document
    return app.openapi_schema


def _leave_out_nulls(operation: dict[str, Any]) -> None:
    """A parameter, a form's field or a body can only be absent. Offered null, an SDK sends the text `None`."""
    bodies = [media["schema"] for media in operation.get("requestBody", {}).get("content", {}).values()]
    form_fields = [field for body in bodies for field in body.get("properties", {}).values()]
    for schema in (*(parameter["schema"] for parameter in operation.get("parameters", ())), *bodies, *form_fields):
        choices = [choice for choice in schema.get("anyOf", ()) if choice.get("type") != "null"]
        if len(choices) == 1:
            del schema["anyOf"]
            schema |= choices[0]
            if "$ref" in schema:
                schema.pop("title", None)


def _make_files_readable(operation: dict[str, Any]) -> None:
    """openapi-python-client fails on text that is called binary, and drops a reply whose types it does not know."""
    content = operation["responses"].get("200", {}).get("content", {})
    texts = [media for media_type, media in content.items() if media_type.startswith("text/")]
    for media in texts:
        media["schema"] = {"type": "string"}
    if content and not texts and "application/json" not in content:
        content["application/octet-stream"] = {"schema": {"type": "string", "format": "binary"}}


def _mark_doubles(node: Any) -> None:
    """Without this, generators for Go and others take a number for a float32."""
    if isinstance(node, dict):
        if node.get("type") == "number":
            node.setdefault("format", "double")
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            _mark_doubles(child)
