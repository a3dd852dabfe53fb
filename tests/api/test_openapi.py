"""The document keeps to what SDK generators can use, and its page needs no network."""

import re

import pytest

from foldwise.api.examples import BODIES


@pytest.fixture(scope="module")
def document(api):
    return api.get("/openapi.json").json()


def objects(node):
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from objects(child)


def test_operations(document):
    operations = [operation for path in document["paths"].values() for operation in path.values()]
    ids = [operation["operationId"] for operation in operations]
    assert len(set(ids)) == len(ids)
    for operation in operations:
        assert re.fullmatch(r"[a-z]+(_[a-z]+){0,2}", operation["operationId"])
        assert operation["description"].endswith((".", "?"))
        assert operation["tags"][0] in [tag["name"] for tag in document["tags"]]
        assert len(operation.get("requestBody", {}).get("content", {})) <= 1
        assert list(operation["responses"]["4XX"]["content"]) == ["application/problem+json"]


def test_keys_are_declared_as_bearer_tokens(document):
    ((name, scheme),) = document["components"]["securitySchemes"].items()
    assert (scheme["type"], scheme["scheme"], document["security"][0]) == ("http", "bearer", {name: []})


def test_schemas(document):
    schemas = document["components"]["schemas"]
    assert all(name.isalnum() for name in schemas)
    for node in objects(document):
        assert "prefixItems" not in node
        assert node.get("type") != "number" or node["format"] == "double"
        assert node.get("type") != "integer" or node.get("maximum", 2**63) < 2**31 or node["format"] == "int64"
        assert not isinstance(node.get("default"), dict) or node["default"].keys() == {"description"}
        if sum(choice.get("type") not in (None, "null") for choice in node.get("anyOf", [])) > 1:
            assert any(node is schemas[name] for name in ("Cell", "Label", "LabelOrNumber")), "Java's SDK maps these"
        assert "$ref" not in node or node["$ref"].rpartition("/")[2] in schemas
        assert sum(choice.get("type") == "array" for choice in node.get("anyOf", [])) <= 1
        if "oneOf" in node:
            assert any(node is schema for schema in schemas.values()), "a union has a name"
            assert node["discriminator"]["propertyName"] == "kind"
            assert all("kind" in schemas[choice["$ref"].rpartition("/")[2]]["required"] for choice in node["oneOf"])
        if any("oneOf" in schemas[n["$ref"].rpartition("/")[2]] for n in [node, *node.get("anyOf", [])] if "$ref" in n):
            assert node.get("default") is None


def test_the_largest_seed_is_the_one_accepted(api, document):
    largest = document["components"]["schemas"]["RegressionScoreRequest"]["properties"]["seed"]["maximum"]
    api.ok("/v1/scores/regression", **BODIES["score_regression"], seed=largest)
    api.refused("/v1/scores/regression", **BODIES["score_regression"], seed=largest + 1)


@pytest.mark.parametrize("path", ["/v1/fits", "/v1/studies", "/v1/datasets/{id}/folds", "/v1/datasets/{id}/partitions"])
def test_location_is_described_and_sent(api, document, path):
    operation = document["paths"][path]["post"]
    response = api.post(path.format(id="iris"), json=BODIES[operation["operationId"]])
    assert "Location" in operation["responses"][str(response.status_code)]["headers"]
    assert api.get(response.headers["Location"]).is_success


def test_the_webhook_is_described(document):
    operation = document["webhooks"]["run-ended"]["post"]
    assert [each["name"] for each in operation["parameters"]] == [
        "webhook-id",
        "webhook-timestamp",
        "webhook-signature",
    ]
    assert operation["requestBody"]["content"]["application/json"]["schema"]["$ref"].endswith("/WebhookMessage")
    schemas = document["components"]["schemas"]
    assert schemas["EndedRun"]["properties"].keys() < schemas["ListedRun"]["properties"].keys()


def test_the_docs_page_loads_only_from_the_service(api):
    page = api.get("/docs").text
    assert "://" not in page
    assert '"validatorUrl": null' in page
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert [api.get(asset).status_code for asset in assets] == [200] * 3
