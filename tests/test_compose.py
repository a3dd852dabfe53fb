"""docker-compose.yml is valid, and its commands and health checks work as plain processes on loopback."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.postgres import find_binaries
from tests.support.receiver import receiving
from tests.support.service import Api, Process, free_port, wait_until
from tests.support.shared import ROOT

PATH = os.pathsep.join([str(Path(sys.executable).parent), str(find_binaries()), os.environ["PATH"]])


def read_services(folder):
    """From a copy, so that no `.env` of the checkout is read."""
    compose = shutil.which("docker-compose") or pytest.skip("needs docker-compose")
    shutil.copy(ROOT / "docker-compose.yml", folder)
    variables = {"FOLDWISE_DASK_SCHEDULER": "tcp://dask-scheduler:8786", "DASK_PROCESSES": "1", "HOME": str(folder)}
    command = [compose, "--profile", "*", "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, cwd=folder, env=variables))["services"]


def on_loopback(service, replacements):
    text = json.dumps({part: service.get(part) for part in ("command", "environment", "healthcheck")})
    return json.loads(re.sub("|".join(map(re.escape, replacements)), lambda found: str(replacements[found[0]]), text))


def is_healthy(service):
    kind, *check = service["healthcheck"]["test"]
    return not subprocess.run(check, shell=kind == "CMD-SHELL", env={"PATH": PATH}, capture_output=True).returncode


def test_the_env_file_overrides_every_setting(tmp_path):
    named = {name for service in read_services(tmp_path).values() for name in service.get("environment", ())}
    # `read_services` gives the scheduler in the shell, which comes before the file.
    names = {name for name in named if name.startswith("FOLDWISE_")} - {"FOLDWISE_DASK_SCHEDULER"}
    own = {name: f"/own/{name}" for name in (*names, "FOLDWISE_MAX_ROWS")}
    assert "FOLDWISE_DATABASE_URL" in own
    (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in own.items()))
    services = read_services(tmp_path)
    for name in ("api", "worker"):
        assert own.items() <= services[name]["environment"].items()
    assert own["FOLDWISE_HEARTBEAT_FILE"] in services["worker"]["healthcheck"]["test"][1]
    assert "/own/" not in json.dumps([services["dask-scheduler"], services["dask-worker"]])


def test_the_commands_make_a_working_service(postgres, tmp_path):
    database_url, port = postgres.new_database(), free_port()
    replacements = {
        "postgresql://foldwise:foldwise@postgres:5432/foldwise": database_url,
        "5432": urlsplit(database_url).port,
        "0.0.0.0": "127.0.0.1",
        "dask-scheduler": "127.0.0.1",
        '"--interface", "eth0"': '"--host", "127.0.0.1"',
        "8000": port,
        "8786": free_port(),
        "8787": free_port(),
        "/tmp/": f"{tmp_path}/",
    }
    services = {name: on_loopback(service, replacements) for name, service in read_services(tmp_path).items()}
    assert "eth0" not in json.dumps(services)
    assert is_healthy(services.pop("postgres"))
    assert not is_healthy(services["worker"])
    key = subprocess.check_output(
        ["foldwise", "keys", "create", "--project", "default"],
        env={**os.environ, **services["api"]["environment"], "FOLDWISE_DATA_DIR": tmp_path, "PATH": PATH},
        text=True,
    )

    with ExitStack() as stack:
        receiver, processes = stack.enter_context(receiving()), []
        for service in services.values():
            variables = (service["environment"] or {}) | {"PATH": PATH, "TMPDIR": str(tmp_path)}
            settings = {"data_dir": tmp_path, **receiver.settings}
            processes.append(Process([], settings, service["command"], variables, cwd=tmp_path))
            stack.callback(processes[-1].stop)
        api = stack.enter_context(Api(port))
        wait_until(lambda: api.is_up() and api.get("/readyz").is_success, "the service")
        assert [name for name, service in services.items() if service["healthcheck"] and not is_healthy(service)] == []
        assert api.get("/v1/runs").status_code == 401
        api.headers["Authorization"] = f"Bearer {key.strip()}"
        problem = {"data": {"dataset_id": "iris"}, "target": "Species", "model": {"kind": "tree"}}
        run = api.run("cross-validations", **problem, webhook_url=receiver.url)
        (event,) = wait_until(receiver.events, "the webhook")
        assert (event["type"], event["data"]["summary"]) == ("run.succeeded", run["summary"])
        assert any("sent a blob to a Dask node" in process.log for process in processes)
