"""SQLite has one writer at a time, which callers must never notice."""

import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.in_process import serving_here
from tests.support.service import serving

CLIENTS = 50


def test_fifty_clients_and_two_processes_on_one_file(tmp_path):
    settings, together = {"data_dir": tmp_path}, threading.Barrier(CLIENTS)
    with serving(settings, workers=1) as first, serving_here(settings) as second, ThreadPoolExecutor(CLIENTS) as pool:

        def work(number):
            api, other = (first, second) if number % 2 else (second, first)
            together.wait()
            dataset_id = api.upload(f"x,y\n1,0.5\n2,1.5\n4,{number}.25\n")["id"]
            request = {"data": {"dataset_id": dataset_id}, "target": "y", "intervals": {"method": "none"}}
            run = other.run("fits", **request, model={"kind": "baseline"}, metrics=["mae"])
            paths = [f"runs/{run['id']}", f"models/{run['result']['model_id']}", f"datasets/{dataset_id}"]
            return [other.get("/v1/runs").status_code, *(api.delete(f"/v1/{path}").status_code for path in paths)]

        assert list(pool.map(work, range(CLIENTS))) == [[200, 204, 204, 204]] * CLIENTS
        assert first.get("/v1/runs").json()["items"] == []
    assert "locked" not in first.process.log
