"""Scoring over HTTP, against FastAPI around scikit-learn."""

import json
import sys
from functools import partial
from http.client import HTTPConnection

from benchmarks.speed import data
from benchmarks.speed.timing import Peer, within
from tests.support.service import Process, free_port, serving, wait_until
from tests.support.shared import ROOT


def post(connection, path, content):
    """Through the lightest client there is, since its own time would count for both sides."""
    connection.request("POST", path, content, {"Content-Type": "application/json"})
    return connection.getresponse().read()


def _start_peer(bench):
    port = free_port()
    arguments = ["benchmarks.speed.sklearn_report:app", "--port", port, "--no-access-log", "--timeout-keep-alive", 600]
    process = Process(arguments, {}, command=(sys.executable, "-m", "uvicorn"), cwd=ROOT)
    bench.stack.callback(process.kill)

    def is_up():
        assert process.popen.poll() is None, process.log
        return "Uvicorn running" in process.log

    wait_until(is_up, "the peer to start")
    return port


def _agrees(ours, theirs):
    values = {name: estimate["value"] for name, estimate in json.loads(ours)["metrics"].items()}
    return within(1e-9)(values, json.loads(theirs))


def figures(bench):
    theirs = HTTPConnection("127.0.0.1", _start_peer(bench))
    api = bench.stack.enter_context(serving({"data_dir": bench.folder()}, workers=0))
    ours = HTTPConnection("127.0.0.1", api.base_url.port)
    for workload, n_rows, floor, calls in [
        ("scoring 100 rows over HTTP, no intervals", 100, 15, bench.size(100, 1)),
        ("scoring 1M rows of JSON over HTTP, no intervals", bench.size(1_000_000, 2000), 4, 1),
    ]:
        if bench.wants(workload):
            actual, scores = data.two_classes(n_rows)
            body = {"actual": actual.tolist(), "scores": scores.tolist()}
            plain = json.dumps(body | {"intervals": {"method": "none"}}).encode()
            settings = {"": partial(post, theirs, "/score", json.dumps(body).encode())}
            peer = Peer("FastAPI around scikit-learn", floor, settings, _agrees)
            yield from bench.race(
                workload, partial(post, ours, "/v1/scores/classification", plain), [peer], calls=calls
            )
