"""Every example of the served OpenAPI document works: as a viewer would send it, and as its curl command."""

import json
import shutil
import subprocess

import pytest

from foldwise.worker.worker import running_worker
from tests.support.in_process import serving_here
from tests.support.routes import OPERATIONS


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving_here({"data_dir": tmp_path_factory.mktemp("examples")}, built_ins=("iris", "adult")) as api:
        yield api


class Walk:
    """Sends examples, and takes each `ID` from the example that the document names for it."""

    def __init__(self, api):
        self.api, self.replies = api, {}
        self.operations = {
            operation["operationId"]: operation | {"method": method, "path": path}
            for path, methods in api.get("/openapi.json").json()["paths"].items()
            for method, operation in methods.items()
        }

    def follow(self, name):
        operation = self.operations[name]
        examples = {each["name"]: each.get("examples", {}) for each in operation.get("parameters", ())}
        maker = next((maker for maker in examples.get("id", ()) if maker in self.operations), None)
        made_id = maker and self._id_from(maker, examples["id"][maker]["summary"].split("`")[1], operation)
        if name == "estimate_sample_size":
            made_id = self.replies["create_cross_validation"]["id"]
        status, text = self.send(operation, made_id)
        assert str(status) in operation["responses"], f"{name}: {status} {text}"
        if name.startswith(("create_", "upload_")):
            reply = self.replies[name] = json.loads(text)
            if reply["id"].startswith("run_"):
                reply = self.replies[name] = self.api.ended(reply["id"])
                assert reply["status"] == "succeeded", f"{name}: {reply['error']}"

    def _id_from(self, maker, field, operation):
        if operation["operationId"] == "cancel_run":
            return self.queued_run
        value = self.replies[maker]
        for step in field.split("."):
            value = value[step]
        return value


class ViewerWalk(Walk):
    def send(self, operation, made_id):
        values = {"path": {}, "query": {}, "header": {}}
        for parameter in operation.get("parameters", ()):
            for example in parameter.get("examples", {}).values():
                values[parameter["in"]][parameter["name"]] = made_id if example["value"] == "ID" else example["value"]
        body = {}
        for media_type, media in operation.get("requestBody", {}).get("content", {}).items():
            value = media["examples"]["example"]["value"]
            if "run_id" in value:
                value["run_id"] = made_id
            if media_type == "multipart/form-data":
                body = {"files": {"file": value.pop("file").encode()}, "data": value}
            else:
                body = {"json" if media_type == "application/json" else "content": value}
        path = operation["path"].format(**values["path"])
        response = self.api.request(operation["method"], path, params=values["query"], headers=values["header"], **body)
        return response.status_code, response.text


class CurlWalk(Walk):
    def send(self, operation, made_id):
        command = operation["x-codeSamples"][0]["source"].replace("/ID", f"/{made_id}").replace('"ID"', f'"{made_id}"')
        command = command.replace("localhost:8000", f"127.0.0.1:{self.api.base_url.port}")
        command = command.replace("curl ", "curl --noproxy '*' -w '%{http_code}' ", 1)
        output = subprocess.run(command, shell=True, capture_output=True, check=True).stdout.decode(errors="replace")
        return int(output[-3:]), output[:-3]


@pytest.mark.parametrize("walk_type", [ViewerWalk, CurlWalk])
def test_every_example_works(service, walk_type):
    if walk_type is CurlWalk and not shutil.which("curl"):
        pytest.skip("needs curl")
    walk = walk_type(service)
    # While there is no worker, so that the run cannot end first.
    media = walk.operations["create_cross_validation"]["requestBody"]["content"]["application/json"]
    walk.queued_run = service.ok("/v1/cross-validations", **media["examples"]["example"]["value"])["id"]
    walk.follow("cancel_run")
    order = {"POST": 0, "PUT": 1, "GET": 2, "DELETE": 3}
    with running_worker(service.store, service.store.settings, 1):
        for operation in sorted(OPERATIONS, key=lambda each: (order[each.method], "{" in each.path)):
            if operation.name != "cancel_run":
                walk.follow(operation.name)
