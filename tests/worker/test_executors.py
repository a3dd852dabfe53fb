"""How a run ends on a worker that lives on, on each executor. One process carries out all tasks."""

from contextlib import closing, contextmanager

import pytest

from foldwise.settings import Settings
from foldwise.store import checkpoints
from foldwise.store.store import Store
from tests.support.dask import dask_cluster
from tests.support.scripts import SCRIPTED, TASKS, ScriptedRun, wait_until_gone
from tests.support.service import serving, wait_until

DATA = {"data": {"dataset_id": "adult"}, "target": "income", "features": ["age", "education", "occupation"]}


@contextmanager
def scripted(settings, cluster=None):
    with (
        serving(settings | {"task_memory_mb": 900}, workers=1, command=SCRIPTED) as api,
        closing(Store.open(Settings(**settings))) as api.store,
    ):
        api.cluster = cluster
        yield api


@pytest.fixture(scope="module")
def local(s3, tmp_path_factory):
    with scripted({"data_dir": tmp_path_factory.mktemp("local"), **s3.new_settings()}) as api:
        yield api


@pytest.fixture(scope="module")
def on_dask(postgres, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    with dask_cluster(folder) as cluster:
        cluster.start_worker()
        settings = {"data_dir": folder, "database_url": postgres.new_database(), "dask_scheduler": cluster.address}
        with scripted(settings, cluster) as api:
            # A task that finds its node without the table is started twice, and the tests count starts.
            api.run("fits", **DATA, model={"kind": "baseline"}, metrics=["accuracy"])
            yield api


@pytest.fixture(params=["local", "on_dask"])
def service(request):
    return request.getfixturevalue(request.param)


def saved(run):
    """How many checkpoints it has: in rows, and in blobs."""
    store = run.api.store
    blobs = [key for key in store.blobs.written_before("", float("inf")) if run.id in key and ".task" in key]
    with store.database.read() as connection:
        return len(checkpoints.get_all(connection, run.id)), len(blobs)


def test_progress_is_shown_and_checkpoints_go_at_the_end(service, tmp_path, assert_undisturbed):
    run = ScriptedRun(service, tmp_path, "hold-3")
    midway = run.reach(3)
    assert (midway["status"], midway["progress"]["total"], midway["result"]) == ("running", 5, None)
    assert saved(run) == (3, 2)
    run.withdraw("hold-3")
    assert_undisturbed(run, attempts=1)
    assert run.get()["progress"] == {"done": 5, "total": 5}
    assert run.started() == TASKS
    wait_until(lambda: saved(run) == (0, 0), "the checkpoints to go")


def test_a_model_and_its_evaluation_are_the_same_to_the_bit(api, service):
    def fit_and_evaluate(on):
        fit = on.run("fits", **DATA, model={"kind": "logistic", "l2": 0.001}, intervals={"method": "none"})["result"]
        scored = {"data": DATA["data"], "target": "income", "metrics": ["roc_auc", "log_loss"]}
        evaluation = on.run("evaluations", **scored, model_id=fit["model_id"], intervals={"resamples": 200})
        return fit["model"]["coefficients"], fit["train"], evaluation["result"]

    assert fit_and_evaluate(service) == fit_and_evaluate(api)


def test_tunings_and_bootstraps_are_the_same_to_the_bit(api, service):
    def results(on):
        iris = {"data": {"dataset_id": "iris"}, "target": "Species", "metrics": ["log_loss"]}
        tuning = on.run(
            "tunings",
            **iris,
            model={"kind": "gradient_boosting", "trees": 5},
            space={"learning_rate": {"kind": "float", "low": 0.05, "high": 0.9}},
            search={"kind": "random", "trials": 4},
            metric="log_loss",
            split={"kind": "kfold", "folds": 3},
        )
        bootstrap = on.run("bootstraps", **iris, model={"kind": "logistic", "l2": 0.1}, replicates=100)
        return tuning["result"]["trials"], tuning["result"]["honest"], bootstrap["result"]

    assert results(service) == results(api)


def test_a_killed_process_is_replaced(service, tmp_path, assert_undisturbed):
    run = ScriptedRun(service, tmp_path, "hold-3")
    run.process_of(3).kill()
    if service.cluster:
        service.cluster.start_worker()
    run.withdraw("hold-3")
    assert_undisturbed(run, attempts=2)
    assert run.started() == [0, 1, 2, 3, 3, 4]


@pytest.mark.parametrize(("order", "code"), [("raise-3", "internal_error"), ("hog-3", "out_of_memory")])
def test_a_run_that_fails_does_so_at_once_and_alone(service, tmp_path, assert_undisturbed, order, code):
    run, beside = ScriptedRun(service, tmp_path / "failing", order), ScriptedRun(service, tmp_path / "beside")
    ended = run.ended()
    assert (ended["status"], ended["error"]["code"], ended["result"], ended["attempts"]) == ("failed", code, None, 1)
    assert_undisturbed(beside, attempts=1)
    wait_until(lambda: saved(run) == (0, 0), "the checkpoints to go")


def test_a_timeout_fails_the_run_and_frees_its_process(service, tmp_path, assert_undisturbed):
    run = ScriptedRun(service, tmp_path / "slow", "hold-0", timeout_seconds=0.5)
    ended = run.ended()
    assert (ended["status"], ended["error"]["code"], ended["attempts"]) == ("failed", "run_timed_out", 1)
    if service.cluster:
        run.withdraw("hold-0")
    assert_undisturbed(ScriptedRun(service, tmp_path / "next"), attempts=1)
    assert run.started() in ([], [0])


def test_cancelling_starts_no_more_tasks_and_kills_a_local_one(service, tmp_path, assert_undisturbed):
    run = ScriptedRun(service, tmp_path / "cancelled", "hold-2")
    run.reach(2)
    process, waiting = run.process_of(2), ScriptedRun(service, tmp_path / "waiting")
    assert service.ok(f"/v1/runs/{run.id}/cancel")["status"] == "cancelled"
    wait_until(
        lambda: any(run.id in line and "cancelled or" in line for line in service.process.log.splitlines()),
        "the worker to notice",
    )
    run.withdraw("hold-2") if service.cluster else wait_until_gone([process])
    assert_undisturbed(waiting, attempts=1)
    assert (run.get()["status"], run.started(), saved(run)) == ("cancelled", [0, 1, 2], (0, 0))


def test_a_table_whose_blob_is_gone_is_named(service, tmp_path):
    dataset = service.upload(b"x,y\n1,1.5\n2,2.5\n3,4.5\n4,4.25\n")["id"]
    ahead = ScriptedRun(service, tmp_path, "hold-0")
    ahead.process_of(0)
    run = service.ok("/v1/fits", data={"dataset_id": dataset}, target="y", model={"kind": "linear"})
    service.store.blobs.delete(key for key in service.store.blobs.written_before("", float("inf")) if dataset in key)
    ahead.withdraw("hold-0")
    error = service.ended(run["id"])["error"]
    assert (error["code"], dataset in error["detail"]) == ("dataset_not_found", True)
    ahead.ended()


def test_a_local_process_killed_while_idle_costs_nothing(local, tmp_path, assert_undisturbed):
    first = ScriptedRun(local, tmp_path / "first")
    first.ended()
    process = first.process_of(4)
    process.kill()
    wait_until_gone([process])
    assert_undisturbed(ScriptedRun(local, tmp_path / "second"), attempts=1)


def test_a_stopped_process_is_replaced_even_if_the_forkserver_is_stopped_too(local, tmp_path, assert_undisturbed):
    run = ScriptedRun(local, tmp_path, "hold-3")
    process = run.process_of(3)
    process.parent().suspend()
    process.suspend()
    run.withdraw("hold-3")
    assert_undisturbed(run, attempts=2)
    assert run.started() == [0, 1, 2, 3, 3, 4]


def test_a_task_that_keeps_killing_its_process_fails_the_run(local, tmp_path):
    run = ScriptedRun(local, tmp_path, "die-3")
    ended = run.ended()
    assert (ended["error"]["code"], ended["attempts"], run.started()) == ("worker_lost", 4, [0, 1, 2, 3, 3, 3, 3])
