"""Real Foldwise processes on loopback, and a client for them."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

import httpx

FOLDWISE = (sys.executable, "-m", "foldwise")


def free_port():
    """Left in TIME_WAIT, so that the system gives it to no one else for a minute, while a server can still take it."""
    with socket.create_server(("127.0.0.1", 0)) as probe, socket.create_connection(probe.getsockname()):
        probe.accept()[0].close()
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=120):
    """Returns the condition's first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


class Api(httpx.Client):
    def __init__(self, port):
        super().__init__(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)

    def ok(self, path, **body):
        """The reply to a POST that must succeed."""
        response = self.post(path, json=body)
        assert response.is_success, response.text
        return response.json()

    def refused(self, path, **body):
        """The problem details of a POST that must get a 422."""
        return problem_of(self.post(path, json=body), 422)

    def run(self, collection, **body):
        """A run that must succeed."""
        response = self.post(f"/v1/{collection}", json=body, headers={"Prefer": "wait=60"})
        assert response.is_success, response.text
        run = response.json() if response.status_code == 201 else self.ended(response.json()["id"])
        assert run["status"] == "succeeded", run["error"]
        return run

    def ended(self, run_id):
        def look():
            run = self.get(f"/v1/runs/{run_id}", headers={"Prefer": "wait=10"}).json()
            return run["finished_at"] and run

        return wait_until(look, f"{run_id} to end")

    def upload(self, content, **options):
        response = self.post("/v1/datasets/raw", content=content, params=options)
        assert response.status_code == 201, response.text
        return response.json()

    def is_up(self):
        try:
            return self.get("/healthz").is_success
        except httpx.TransportError:
            return False


def problem_of(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    return response.json()


def codes(reply):
    return {warning["code"] for warning in reply["warnings"]}


class Process:
    """One `foldwise` command. `settings` are `FOLDWISE_*` variables, named in lower case without the prefix."""

    def __init__(self, arguments, settings, command=FOLDWISE, variables=None, **options):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("FOLDWISE_")}
        environment |= {f"FOLDWISE_{name.upper()}": str(value) for name, value in settings.items() if value}
        environment |= variables or {}
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.popen = subprocess.Popen(
            [*command, *map(str, arguments)], env=environment, stdout=self._log, stderr=self._log, **options
        )

    @property
    def log(self):
        # The process shares this file's position, so a seek would make it write over its own lines.
        file = self._log.fileno()
        return os.pread(file, os.fstat(file).st_size, 0).decode(errors="replace")

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def stop(self):
        self.popen.terminate()
        try:
            return self.popen.wait(60)
        finally:
            self.popen.kill()


@contextmanager
def serving(settings, workers=2, **options):
    """Yields a client, whose `process` is the service."""
    port = free_port()
    process = Process(["serve", "--port", port, "--workers", workers], settings, **options)
    try:
        with Api(port) as api:
            api.process = process
            wait_until(lambda: api.is_up() or process.popen.poll() is not None, "the service to start")
            assert process.popen.poll() is None, process.log
            yield api
    finally:
        process.stop()
