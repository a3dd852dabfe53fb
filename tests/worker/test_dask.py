"""What only a cluster has: nodes, versions, and a scheduler that comes and goes."""

import pickle
import shutil
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil
import pytest
from distributed import Client

import foldwise
from foldwise.store.folder_blobs import FolderBlobs
from foldwise.store.queue import Claim
from foldwise.worker import dask_cluster as cluster_module
from foldwise.worker.dask_executor import DaskExecutor
from foldwise.worker.executor import ProcessLostError
from tests.support.dask import dask_cluster
from tests.support.orders import obey
from tests.support.scripts import SCRIPTED, ScriptedRun
from tests.support.service import serving, wait_until


def other_version(folder):
    shutil.copytree(Path(foldwise.__file__).parent, folder / "foldwise", ignore=shutil.ignore_patterns("data"))
    with (folder / "foldwise" / "wording.py").open("a") as source:
        source.write("# One line more, under the same version number.\n")
    return folder


def test_a_cluster(tmp_path, assert_undisturbed):
    with (
        dask_cluster(tmp_path) as cluster,
        serving({"data_dir": tmp_path / "data", "dask_scheduler": cluster.address}, command=SCRIPTED) as api,
    ):
        stranger = cluster.start_worker(code=other_version(tmp_path / "other"))
        run = ScriptedRun(api, tmp_path / "run", "hold-0", "hold-1", "hold-2")
        wait_until(lambda: "refused a Dask worker of another version" in api.process.log, "the refusal")
        assert (run.get()["status"], api.get("/readyz").status_code) == ("queued", 503)

        ours = [cluster.start_worker(threads=threads) for threads in (1, 2)]
        used = {run.process_of(task).pid for task in (0, 1, 2)}
        assert used == {worker.popen.pid for worker in ours}
        for task in (0, 1, 2):
            run.withdraw(f"hold-{task}")
        assert_undisturbed(run, attempts=1)
        assert stranger.popen.pid not in {run.process_of(task).pid for task in (3, 4)}
        assert api.process.log.count("sent a blob") == 1

        run = ScriptedRun(api, tmp_path / "next", "hold-4")
        run.reach(4)
        run.process_of(4)
        for process in (cluster.scheduler, stranger, *ours):
            process.kill()
        run.withdraw("hold-4")
        cluster.start_scheduler()
        cluster.start_worker()
        assert run.ended()["status"] == "succeeded"
        assert run.started() == [0, 1, 2, 3, 4, 4]
        assert api.process.log.count("sent a blob") == 1


def test_a_paused_or_frozen_worker_keeps_no_task_waiting(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "LEAST_PATIENCE_SECONDS", 3)
    claim = Claim("run_1", "prj_1", "fit", 1, 0, {}, {}, [], 0)
    (tmp_path / "started").touch()

    def hold(number):
        (tmp_path / f"hold-{number}").touch()
        future = executor.submit(claim, partial(obey, tmp_path, number, bool))
        wait_until(lambda: f"\n{number} " in "\n" + (tmp_path / "started").read_text(), "the task to start")
        return future

    def pause_at(share):
        client.run(lambda dask_worker: setattr(dask_worker.memory_manager, "memory_pause_fraction", share))

    with (
        dask_cluster(tmp_path) as cluster,
        closing(DaskExecutor(FolderBlobs(tmp_path), cluster.address, 2**32, 0, lease_seconds=1)) as executor,
    ):
        worker = cluster.start_worker()
        wait_until(lambda: executor.capacity, "a Dask worker")
        with Client(cluster.address, set_as_default=False) as client:
            running, waiting = hold(0), executor.submit(claim, bool)
            pause_at(1e-6)
            wait_until(lambda: not executor.capacity, "the pause to be noticed")
            # What it is computing may take longer than we wait for one that is idle.
            with pytest.raises(TimeoutError):
                running.result(timeout=4)
            (tmp_path / "hold-0").unlink()
            assert pickle.loads(running.result(timeout=120)) is True
            assert isinstance(waiting.exception(timeout=120), ProcessLostError)
            pause_at(0.8)
        wait_until(lambda: executor.capacity, "the worker to go on")

        stranded = hold(1)
        psutil.Process(worker.popen.pid).suspend()
        assert isinstance(stranded.exception(timeout=120), ProcessLostError)
        wait_until(lambda: not executor.capacity, "the frozen worker to be dropped")
