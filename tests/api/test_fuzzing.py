"""Schemathesis over the whole document: no 500, and no reply outside its schema.

The profile in `conftest` seeds it. `FUZZ_EXAMPLES=500` searches for longer.
"""

import copy
import itertools
import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support.in_process import serving_here
from tests.support.routes import DOCUMENT, OPERATIONS, fill

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
]
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 10))


def load_schema():
    document = copy.deepcopy(DOCUMENT)
    # The document's string is the whole stream, as SDK generators need; Schemathesis holds each event to the schema.
    stream = document["paths"]["/v1/runs/{id}/events"]["get"]["responses"]["200"]["content"]["text/event-stream"]
    stream["schema"] = {"type": "object", "required": ["event", "data"]}
    return schemathesis.openapi.from_dict(document)


SCHEMA = load_schema()


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    # No webhook host is allowed, so no generated URL is ever called.
    with serving_here({"data_dir": tmp_path_factory.mktemp("fuzzed")}, workers=1) as api:
        yield api


@pytest.fixture(scope="module")
def stock(service):
    return fill(service)


def check_run(service, run_id):
    """A generated run may ask for hours of work, so it gets a few seconds and is then cancelled."""
    response = service.get(f"/v1/runs/{run_id}", headers={"Prefer": "wait=3"})
    SCHEMA["/v1/runs/{id}"]["GET"].validate_response(response)
    run = response.json()
    assert not run["error"] or run["error"]["code"] != "internal_error", run["request"]
    if not run["finished_at"]:
        service.post(f"/v1/runs/{run_id}/cancel")
    # This puts the whole report together, short of drawing it.
    assert service.get(f"/v1/runs/{run_id}/plots").status_code == 200


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.name)
def test_generated_requests(service, stock, operation):
    described, valid_body = SCHEMA[operation.path][operation.method], operation.body(stock)
    turns = itertools.cycle([True, False])

    def check(case):
        response = case.call_and_validate(base_url=str(service.base_url), checks=CHECKS)
        if response.status_code == 202:
            check_run(service, response.json()["id"])

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(described.as_strategy(GenerationMode.POSITIVE) | described.as_strategy(GenerationMode.NEGATIVE))
    def fuzz(case):
        check(case)
        # Random ids and columns do not exist, so each request goes again with real ones, to get further.
        case.path_parameters = (case.path_parameters or {}) | operation.path_parameters(stock)
        if valid_body and isinstance(case.body, dict):
            extras = [name for name in case.body if name not in valid_body]
            for name in extras[:: 1 if next(turns) else -1][:3]:
                generated, case.body = case.body, valid_body | {name: case.body[name]}
                check(case)
                case.body = generated
        elif "{" in operation.path:
            check(case)

    valid = operation.send(service, stock)
    valid.request.read()
    described.validate_response(valid)
    if valid.status_code == 202:
        check_run(service, valid.json()["id"])
    fuzz()
