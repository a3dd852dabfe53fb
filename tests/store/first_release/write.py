"""Wrote the two stores beside it, with the released Foldwise of commit 9653fbb.

That is database schema 0004, table format 1 and model format 2. They are never to be written again by newer code.
Each archive holds an SQL dump, the blobs, a key, and what that Foldwise answered.
Run as `PYTHONPATH=<that commit>/service python -m tests.store.first_release.write`.
"""

import json
import math
import tarfile
import tempfile
from pathlib import Path

from tests.store.first_schema.write import COMMAND, IRIS, dump
from tests.support.postgres import Postgres, find_binaries
from tests.support.service import Process, serving

SMALL = {"curve_points": 5}
FOLDS = {"split": {"kind": "kfold", "folds": 3}}
TREE = {"kind": "tree", "max_depth": 2}


def table():
    """`new` is right except in the south, `old` misses every tenth row, and `near` is nearer to `y` than `far`."""
    lines = ["x,area,shop,day,y,won,new,old,near,far"]
    for i in range(120):
        x, area, won = i * 7 % 23 + 0.5, ["north", "south", "é"][i % 3], int(i * 7 % 23 + i % 5 * 3 > 17)
        y = round(2 * x + 3 * math.sin(i), 2)
        new, old = won ^ (area == "south" and i % 2 == 0), won ^ (i % 10 == 0)
        near, far = y + 1 + i % 3 / 10, y + 1.5 + i % 7 / 10
        lines.append(f"{x},{area},s{i % 12},2026-01-{i % 28 + 1:02},{y},{won},{new},{old},{near:.2f},{far:.2f}")
    return "\n".join(lines).encode()


def fill(api):
    dataset = api.upload(table(), name="small")
    own = {"data": {"dataset_id": dataset["id"]}}
    numbers, classes = (own | {"target": target, "features": ["x", "area", "day"]} for target in ("y", "won"))
    fits = [
        IRIS | {"model": {"kind": "logistic", "l2": 0.01}},
        IRIS | {"model": {"kind": "gradient_boosting", "trees": 3}},
        numbers | {"model": {"kind": "linear", "degree": 2}},
        numbers | {"model": {"kind": "linear", "loss": "huber"}, "weight": "x", "features": ["near"]},
        classes | {"model": {"kind": "logistic"}, "threshold": 0.3},
        *(
            problem | {"model": model}
            for problem in (numbers, classes)
            for model in (
                {"kind": "baseline"},
                TREE,
                {"kind": "random_forest", "trees": 3, "max_depth": 3},
                {"kind": "gradient_boosting", "trees": 3},
            )
        ),
    ]
    models = [(api.run("fits", **fit, **SMALL)["result"]["model_id"], fit["data"]) for fit in fits]
    won = own | SMALL | {"target": "won", "metrics": ["accuracy", "f1"]}
    evaluation = api.run("evaluations", **won, model_id=models[4][0], slice_by=["area"], tags=["kept"])
    for name, bound, options in [
        ("passes", 0.5, {}),
        ("in groups", 0.5, {"group_by": "shop"}),
        ("fails", 0.99, {}),
        ("inconclusive", 0.8, {}),
        ("fails in a slice", 0.7, {"slice_by": ["area"]}),
    ]:
        required = [{"metric": "accuracy", "at_least": bound}]
        api.run("evaluations", **won, name=name, predicted="new", requirements=required, **options)
    # PostgreSQL's JSON operators refuse a result that has this label in it.
    odd = {"columns": {"y": ["a\0b", "c"] * 20, "p": ["a\0b", "c"] * 20}}
    api.run("evaluations", data=odd, target="y", predicted="p", requirements=[{"metric": "accuracy", "at_least": 0.5}])
    for name, order, margin, options in [
        ("better", ("near", "far"), 0, {"slice_by": ["area"]}),
        ("worse, within reach of the margin", ("far", "near"), 0.7, {}),
    ]:
        candidates = [{"name": column, "predicted": column} for column in order]
        judged = {"candidates": candidates, "criteria": [{"metric": "mae", "margin": margin}], "metrics": ["mae"]}
        api.run("comparisons", **own, **SMALL, target="y", name=name, **judged, **options)
    candidates = [{"name": column, "predicted": column} for column in ("new", "old")]
    api.run("comparisons", **won, candidates=candidates, criteria=[{"metric": "accuracy"}], slice_by=["area"])
    validation = api.run("cross-validations", **classes, **SMALL, **FOLDS, model=TREE)
    api.run("bootstraps", **numbers, model={"kind": "linear"}, replicates=30, metrics=["rmse"])
    search = {"space": {"criterion": {"kind": "choice", "values": ["gini", "entropy"]}}, "search": {"kind": "grid"}}
    tuning = api.run("tunings", **IRIS, **FOLDS, **search, model=TREE, metric="accuracy")
    candidates = [{"name": "line", "model": {"kind": "linear"}}, {"name": "tree", "model": TREE}]
    api.run("selections", **numbers, **FOLDS, candidates=candidates, metric="rmse")
    api.run("diagnoses", **numbers, **FOLDS, model=TREE, vary={"parameter": "max_depth", "values": [1, 3]})
    api.ended(api.ok("/v1/fits", **fits[0], timeout_seconds=1e-9)["id"])
    api.ok(f"/v1/datasets/{dataset['id']}/partitions", test_fraction=0.25)
    space = {"rate": {"kind": "float", "low": 0.001, "high": 1, "log": True}}
    study = api.ok("/v1/studies", space=space, search={"kind": "bayesian", "trials": 9}, direction="minimize")["id"]
    for result in ({"value": 0.5}, {"failed": True}, {"value": 0.25}):
        number = api.ok(f"/v1/studies/{study}/trials")["trial"]["number"]
        api.put(f"/v1/studies/{study}/trials/{number}", json=result).raise_for_status()
    paths = [
        *(f"/v1/runs/{run['id']}/predictions?format=json" for run in (validation, evaluation)),
        f"/v1/runs/{validation['id']}/folds?format=json",
        f"/v1/tunings/{tuning['id']}/trials",
        f"/v1/studies/{study}/trials",
        f"/v1/datasets/{dataset['id']}/rows",
        "/v1/runs?tag=kept",
    ]
    models.append((tuning["result"]["model_id"], IRIS["data"]))
    predictions = [("POST", f"/v1/models/{model_id}/predictions", {"data": data}) for model_id, data in models]
    return [*predictions, *(("GET", path, None) for path in paths)]


def record(api, calls):
    request = IRIS | {"model": {"kind": "baseline"}}
    api.ok("/v1/fits", **request)
    api.ok(f"/v1/runs/{api.ok('/v1/fits', **request)['id']}/cancel")
    for collection in ("datasets", "models", "runs", "studies"):
        items = api.get(f"/v1/{collection}").json()["items"]
        calls += [("GET", f"/v1/{collection}/{item['id']}", None) for item in items]
    return [[*call, api.request(*call[:2], json=call[2]).raise_for_status().json()] for call in calls]


def write(name, url):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        settings = {"data_dir": folder, "database_url": url}
        with serving(settings, workers=1, command=COMMAND) as api:
            calls = fill(api)
        with serving(settings, workers=0, command=COMMAND) as api:
            (folder / "replies.json").write_text(json.dumps(record(api, calls)))
        making = Process(["keys", "create", "--project", "default"], settings, COMMAND)
        assert making.popen.wait() == 0, making.log
        (folder / "key").write_text(next(word for word in making.log.split() if word.startswith("fw_")))
        (folder / "dump.sql").write_text(dump(folder, url))
        with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz"), "w:xz") as archive:
            for part in ("dump.sql", "replies.json", "key", "blobs"):
                archive.add(folder / part, part)


if __name__ == "__main__":
    postgres = Postgres(find_binaries())
    postgres.start()
    try:
        write("sqlite", None)
        write("postgresql", postgres.new_database())
    finally:
        postgres.remove()
