"""Sends requests that could harm others, at one and at ten times their size, while a second client polls.

Run it from the checkout's root: `.venv/bin/python -m benchmarks.isolation`. It needs 12 GB of memory and 6 of disk.
"""

import argparse
import io
import json
import math
import socket
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import psutil

from benchmarks.responsiveness import make_calls
from foldwise.schemas.datasets import Dataset
from foldwise.services.built_ins import open_project
from foldwise.settings import Settings
from foldwise.store import datasets
from foldwise.store.store import Store, new_id
from tests.support.service import Api, serving

JSON = {"Content-Type": "application/json"}
MB = 2**20
WIDE = 10_000

# Sends the request, and says how it ended. It raises unless that was whole, or a clear refusal.
Send = Callable[[], str]


def upload(api: Api, table: pl.DataFrame) -> dict:
    table.write_parquet(buffer := io.BytesIO())
    return api.upload(buffer.getvalue())


def stored(api: Api) -> tuple[list[Path], int]:
    files = [path for folder in ("blobs", "scratch") for path in (api.folder / folder).rglob("*") if path.is_file()]
    return sorted(files), len(api.get("/v1/runs").json()["items"])


def sending(api: Api, method: str, path: str, body: object = None, n_lines: int | None = None) -> Send:
    content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()

    def send() -> str:
        before = stored(api)
        with api.stream(method, path, content=content and in_pieces(content), headers=JSON, timeout=1000) as reply:
            if not reply.is_success:
                problem = json.loads(reply.read())
                assert (reply.status_code < 500, stored(api)) == (True, before), problem
                return f"{reply.status_code} {problem['code']}"
            size = lines = 0
            for piece in reply.iter_raw():
                size, lines = size + len(piece), lines + piece.count(b"\n")
        assert (size, n_lines or lines) == (int(reply.headers["content-length"]), lines)
        return f"{reply.status_code}, {size / MB:,.0f} MB whole"

    return send


def in_pieces(content: bytes) -> Iterator[bytes]:
    return (content[start : start + MB] for start in range(0, len(content), MB))


def oversampling(api: Api, scale: int) -> Send:
    texts = [np.random.default_rng(row).bytes(12_000 * scale).hex() for row in range(10)]
    table = upload(api, pl.DataFrame({"text": texts + ["a"] * 199_990, "y": ["rare"] * 10 + ["usual"] * 199_990}))
    body = {"target": "y", "rebalance": {"kind": "oversample"}}
    return sending(api, "POST", f"/v1/datasets/{table['id']}/rebalanced", body)


@cache
def model_of_500_classes(api: Api) -> str:
    # Shares of 1,499 rows have many digits.
    labels = [f"c{row % 500}" for row in range(1499)]
    data = {"dataset_id": upload(api, pl.DataFrame({"x": range(1499), "y": labels}))["id"]}
    quick = {"metrics": ["accuracy"], "intervals": {"method": "none"}, "curve_points": 0}
    return api.run("fits", data=data, target="y", model={"kind": "baseline"}, **quick)["result"]["model_id"]


def predictions_file(api: Api, scale: int) -> Send:
    model = model_of_500_classes(api)
    rows = {"dataset_id": upload(api, pl.DataFrame({"x": range(400_000 * scale)}))["id"]}
    return sending(api, "POST", f"/v1/models/{model}/predictions/file", {"data": rows}, 1 + 400_000 * scale)


def large_body(api: Api, scale: int) -> Send:
    column = b"0.5," * (31_250_000 * scale) + b"1"
    return sending(api, "POST", "/v1/scores/regression", b'{"actual":[%b],"predicted":[%b]}' % (column, column))


def refused_bodies(api: Api, scale: int) -> Send:
    body = b'{"actual":[%b1],"predicted":[1]}' % (b"0.5," * 2_250_000)
    send = sending(api, "POST", "/v1/scores/regression", body)
    return lambda: " or ".join({send() for _ in range(6 * scale)})


def abandoned_calls(api: Api, scale: int) -> Send:
    scores = np.random.default_rng(0).random(10_000).round(6)
    intervals = {"method": "bootstrap", "resamples": 10_000}
    body = json.dumps({"actual": [0, 1] * 5000, "scores": scores.tolist(), "intervals": intervals}).encode()
    head = "POST /v1/scores/classification HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    request = f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body

    def status_of(connection: socket.socket) -> str:
        with suppress(BlockingIOError):
            return connection.recv(12, socket.MSG_DONTWAIT)[9:].decode()
        return "abandoned"

    def send() -> str:
        with ExitStack() as stack:
            address = ("127.0.0.1", api.base_url.port)
            connections = [stack.enter_context(socket.create_connection(address)) for _ in range(45 * scale)]
            for connection in connections:
                connection.sendall(request)
            time.sleep(10)
            statuses = Counter(map(status_of, connections))
        assert statuses.keys() <= {"200", "429", "abandoned"}, statuses
        return ", ".join(f"{number} {status}" for status, number in statuses.items())

    return send


def counts_as_text(api: Api, scale: int) -> Send:
    k = round(1000 * math.sqrt(scale))
    return sending(api, "POST", "/v1/scores/confusion", {"labels": list(range(k)), "counts": [["1"] * k] * k})


def inline_columns(api: Api, scale: int) -> Send:
    columns = {f"c{place}": [1, 2, 3] for place in range(WIDE * scale + 1)}
    return sending(api, "POST", "/v1/fits", {"data": {"columns": columns}, "target": "c0", "model": {"kind": "tree"}})


def wide_table(api: Api, n_rows: int) -> dict:
    return upload(api, pl.DataFrame(np.random.default_rng(0).integers(0, 100, (n_rows, WIDE))))


def wide_list(api: Api, scale: int) -> Send:
    wide = Dataset.model_validate(wide_table(api, 3))
    # Copies of its description, since uploading each would take seconds.
    with closing(Store.open(Settings(data_dir=api.folder))) as store:
        project = open_project(store)
        for _ in range(31 * scale - 1):
            with store.database.write() as connection:
                datasets.add(connection, project.id, wide.model_copy(update={"id": new_id("ds")}))
    return sending(api, "GET", f"/v1/datasets?limit={31 * scale}")


def wide_partition(api: Api, scale: int) -> Send:
    return sending(api, "POST", f"/v1/datasets/{wide_table(api, 200 * scale)['id']}/partitions", {})


CASES = (
    oversampling,
    large_body,
    refused_bodies,
    abandoned_calls,
    counts_as_text,
    inline_columns,
    wide_list,
    wide_partition,
    predictions_file,
)


@dataclass
class Worst:
    memory: int = 0
    probe: float = 0
    scoring: float = 0


@contextmanager
def polling(api: Api) -> Iterator[Worst]:
    worst, done, process = Worst(), threading.Event(), psutil.Process(api.process.popen.pid)

    def timed(call: Callable[[], httpx.Response]) -> float:
        start = time.perf_counter()
        with suppress(httpx.HTTPError):
            call().raise_for_status()
            return time.perf_counter() - start
        return math.inf

    def poll() -> None:
        with Api(api.base_url.port) as other:
            score = make_calls(other)["100 rows"]
            while not done.wait(0.1):
                worst.probe = max(worst.probe, timed(lambda: other.get("/readyz")))
                worst.scoring = max(worst.scoring, timed(score))

    def weigh() -> None:
        while not done.wait(0.01):
            worst.memory = max(worst.memory, process.memory_info().rss)

    threads = [threading.Thread(target=target) for target in (poll, weigh)]
    for thread in threads:
        thread.start()
    try:
        yield worst
        # So that even a quick request is polled once.
        time.sleep(0.2)
    finally:
        done.set()
        for thread in threads:
            thread.join()


def cores_in_use(api: Api) -> float:
    """By the service and all its children, over the next second."""

    def used() -> dict[int, float]:
        service, seconds = psutil.Process(api.process.popen.pid), {}
        for process in (service, *service.children(recursive=True)):
            with suppress(psutil.Error):
                seconds[process.pid] = sum(process.cpu_times()[:2])
        return seconds

    before = used()
    time.sleep(1)
    return sum(seconds - before.get(pid, 0) for pid, seconds in used().items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[case.__name__ for case in CASES])
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 10])
    arguments, missed = parser.parse_args(), False
    print("| request | size | seconds | API MB | /readyz s | scoring s | cores 2 s later | ends as |")
    with tempfile.TemporaryDirectory() as folder, serving({"data_dir": folder}, workers=1) as api:
        api.folder, api.timeout = Path(folder), 1000
        # Compiling kernels and first imports belong to no case.
        api.run("fits", data={"dataset_id": "iris"}, target="Species", model={"kind": "tree"})
        make_calls(api)["100 rows"]()
        for case in (case for case in CASES if case.__name__ in (arguments.only or [case.__name__])):
            for scale in arguments.scales:
                send = case(api, scale)
                with polling(api) as worst:
                    start = time.monotonic()
                    outcome = send()
                    end = time.monotonic()
                time.sleep(max(0, end + 2 - time.monotonic()))
                cores = cores_in_use(api)
                missed |= worst.memory > 1000 * MB or max(worst.probe, worst.scoring) > 1 or cores > 0.1
                figures = f"{worst.memory / MB:.0f} | {worst.probe:.2f} | {worst.scoring:.2f} | {cores:.2f}"
                print(f"| {case.__name__} | {scale}x | {end - start:.0f} | {figures} | {outcome} |", flush=True)
    sys.exit("A target was missed." if missed else 0)


if __name__ == "__main__":
    main()
