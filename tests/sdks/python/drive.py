"""Upload, tune, wait and predict, through the generated SDK.

The arguments are the service's URL, a CSV file, the id of a cross-validation and those of other runs.
"""

import json
import sys
from pathlib import Path

from foldwise_sdk import Client, models
from foldwise_sdk.api.datasets import download_dataset, upload_dataset
from foldwise_sdk.api.models import predict
from foldwise_sdk.api.reports import get_run_report
from foldwise_sdk.api.runs import create_tuning, estimate_sample_size, get_run
from foldwise_sdk.api.studies import ask_trial, create_study
from foldwise_sdk.types import File

client = Client(sys.argv[1], httpx_args={"trust_env": False})

with Path(sys.argv[2]).open("rb") as file:
    form = models.UploadDatasetUploadForm(file=File(file, "sizes.csv"), missing=["?", "-"])
    dataset = upload_dataset.sync(client=client, body=form)

space = {"max_depth": {"kind": "int", "low": 1, "high": 3}}
request = models.TuningRequest(
    data=models.Data(dataset_id=dataset.id),
    target="size",
    model=models.TreeSpec(kind="tree"),
    space=models.TuningRequestSpace.from_dict(space),
    search=models.GridSearch(kind="grid"),
    metric="accuracy",
    seed=2**53 + 1,
)
run = create_tuning.sync(client=client, body=request)
while run.finished_at is None:
    run = get_run.sync(run.id, client=client, prefer="wait=30")

rows = models.PredictionRequest.from_dict({"data": {"columns": {"x": [5, 105, 205]}}})
predictions = predict.sync(run.result.model_id, client=client, body=rows)

study = models.StudyRequest.from_dict({"space": space, "search": {"kind": "grid"}, "direction": "maximize"})
validation = sys.argv[3]
aim = models.SampleSizeRequest(run_id=validation, metric="accuracy", half_width=0.01)
outcome = {
    "missing": dataset.read_as.missing,
    "best": run.result.best.params.to_dict(),
    "labels": predictions.labels,
    "refusal": get_run.sync("run_none", client=client).code,
    "seed": run.request.seed,
    "reports": {
        each: get_run_report.sync(validation, client=client, format_=each) for each in models.GetRunReportFormat
    },
    "sample_size": estimate_sample_size.sync(client=client, body=aim).to_dict(),
    "runs": [get_run.sync(run_id, client=client).to_dict() for run_id in sys.argv[3:]],
    "header": download_dataset.sync(dataset.id, client=client).splitlines()[0],
    "first_trial": ask_trial.sync(create_study.sync(client=client, body=study).id, client=client).trial.number,
}
print(json.dumps(outcome))
