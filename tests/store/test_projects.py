"""One project sees nothing of another's."""

import pytest

from foldwise.errors import FoldwiseError
from foldwise.runs.registry import RUN_KINDS
from foldwise.schemas.base import PageQuery
from foldwise.schemas.models import PredictionRequest
from foldwise.schemas.runs import RunQuery
from foldwise.services import datasets, models, runs
from foldwise.services.built_ins import open_project
from foldwise.services.submission import submit
from tests.support.queueing import attempt_next

DATA = {"columns": {"x": [1.5, 2.5, 4.0, 7.0], "y": [0.5, 1.5, 1.0, 3.5]}}


def start(project, kind, key=None, **request):
    return submit(project, RUN_KINDS[kind], RUN_KINDS[kind].request_type.model_validate(request | {"target": "y"}), key)


def test_rows_of_another_project_do_not_exist(store, project):
    run_id = start(project, "fit", "key", data=DATA, model={"kind": "linear"}, tags=["mine"])
    attempt_next(store)
    run = runs.get_run(project, run_id)
    dataset_id, model_id, other = run.request.dataset_id, run.result.model_id, open_project(store, "other")

    for noun, call in [
        ("run", lambda: runs.get_run(other, run_id)),
        ("run", lambda: runs.cancel_run(other, run_id)),
        ("run", lambda: runs.delete_run(other, run_id)),
        ("run", lambda: runs.download_table(other, run_id, "predictions", "csv")),
        ("dataset", lambda: datasets.get_dataset(other, dataset_id)),
        ("dataset", lambda: datasets.read_rows(other, dataset_id, PageQuery())),
        ("dataset", lambda: datasets.download(other, dataset_id, "csv")),
        ("dataset", lambda: datasets.delete_dataset(other, dataset_id)),
        ("dataset", lambda: start(other, "fit", data={"dataset_id": dataset_id}, model={"kind": "linear"})),
        ("model", lambda: models.get_model(other, model_id)),
        ("model", lambda: models.delete_model(other, model_id)),
        ("model", lambda: models.predict(other, model_id, PredictionRequest.model_validate({"data": DATA}))),
        ("model", lambda: start(other, "evaluation", data=DATA, model_id=model_id)),
    ]:
        with pytest.raises(FoldwiseError) as refusal:
            call()
        assert refusal.value.code == f"{noun}_not_found"

    assert runs.list_runs(other, RunQuery()).items == runs.list_runs(other, RunQuery(tag="mine")).items == []
    assert models.list_models(other, PageQuery()).items == []
    assert {dataset.id for dataset in datasets.list_datasets(other, PageQuery()).items} == {"iris"}
    assert start(other, "fit", "key", data=DATA, model={"kind": "linear"}, tags=["mine"]) != run_id
