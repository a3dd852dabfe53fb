"""What only a cluster has: nodes, versions, and a scheduler that comes and goes."""

import shutil
from pathlib import Path

import foldwise
from tests.support.dask import dask_cluster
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
