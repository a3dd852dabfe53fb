"""Puts the examples into the OpenAPI document: on bodies and parameters, and as a curl command."""

import json
import shlex
from typing import Any
from urllib.parse import urlencode

from foldwise.api.examples import BODIES, MAKERS, PARAMETERS

Node = dict[str, Any]


def add_examples(document: Node) -> None:
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            name = operation["operationId"]
            for parameter in operation.get("parameters", ()):
                value = PARAMETERS.get((name, parameter["name"]), PARAMETERS.get(parameter["name"]))
                if value is not None:
                    parameter["examples"] = {"example": {"value": value}}
                elif parameter["name"] == "id":
                    parameter["examples"] = _example_of_id(document, path, method)
            if name in BODIES:
                for media in operation["requestBody"]["content"].values():
                    media["examples"] = {"example": {"value": BODIES[name]}}
            operation["x-codeSamples"] = [{"lang": "Shell", "label": "curl", "source": _curl(method, path, operation)}]


def _example_of_id(document: Node, path: str, method: str) -> Node:
    """Only a built-in's id is known beforehand. The others' example is named by the operation that gives one."""
    collection = path.split("/")[2]
    if collection == "datasets" and method != "delete":
        return {"example": {"value": "iris"}}
    maker = MAKERS.get(collection) or document["paths"][f"/v1/{collection}"]["post"]["operationId"]
    field = "result.model_id" if collection == "models" else "id"
    return {maker: {"summary": f"The `{field}` from the example of {maker}", "value": "ID"}}


def _curl(method: str, path: str, operation: Node) -> str:
    values: dict[str, Node] = {"path": {}, "query": {}, "header": {}}
    for parameter in operation.get("parameters", ()):
        for example in parameter.get("examples", {}).values():
            values[parameter["in"]][parameter["name"]] = example["value"]
    for name, value in values["path"].items():
        path = path.replace(f"{{{name}}}", str(value))
    url = f"localhost:8000{path}?{urlencode(values['query'])}".removesuffix("?")
    words = ["curl", "-s", "-X", method.upper(), url]
    for name, value in values["header"].items():
        words += ["-H", f"{name}: {value}"]
    body, media_types = BODIES.get(operation["operationId"]), operation.get("requestBody", {}).get("content", {})
    if body is None:
        return shlex.join(words)
    if "multipart/form-data" in media_types:
        form = [word for name, value in (body | {"file": "@-"}).items() for word in ("-F", f"{name}={value}")]
        return f"{shlex.join(words + form)} <<'END'\n{body['file']}END"
    text = body if isinstance(body, str) else json.dumps(body)
    return shlex.join([*words, "-H", f"Content-Type: {next(iter(media_types))}", "--data-binary", text])
