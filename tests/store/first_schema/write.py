"""Wrote the two stores beside it, with the Foldwise of commit 50becac, which has only migration 0001.

They are never to be written again by newer code. Each archive holds an SQL dump, the blobs, and what that
Foldwise answered. Run as `PYTHONPATH=<that commit>/service python -m tests.store.first_schema.write`.
"""

import json
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.postgres import Postgres, find_binaries
from tests.support.service import serving

# Without adult, which would make the archives ten times as large.
LAUNCH = "import foldwise.services.built_ins as b, foldwise.cli as c; del b.BUILT_INS['adult']; c.app()"
COMMAND = (sys.executable, "-P", "-c", LAUNCH)
IRIS = {"data": {"dataset_id": "iris"}, "target": "Species"}


def fill(api):
    lines = [f"{i * 7 % 11}.5,{['north', 'south', 'é'][i % 3]},{i * 5 % 13}.25,{i * i % 7 % 2}" for i in range(40)]
    dataset = api.upload("\n".join(["x,area,y,won", *lines, ",north,1.5,1"]).encode(), name="small")
    own = {"data": {"dataset_id": dataset["id"]}}
    fits = [
        IRIS | {"model": {"kind": "tree", "max_depth": 3}},
        IRIS | {"model": {"kind": "logistic", "l2": 0.01}},
        IRIS | {"model": {"kind": "baseline"}},
        own | {"target": "y", "model": {"kind": "linear", "l2": 0.1}},
        own | {"target": "y", "model": {"kind": "tree", "max_depth": 2}},
        own | {"target": "won", "model": {"kind": "logistic"}, "threshold": 0.3},
    ]
    model_ids = [api.run("fits", **fit)["result"]["model_id"] for fit in fits]
    api.run("evaluations", **own, target="won", model_id=model_ids[5], slice_by=["area"], tags=["kept"])
    candidates = [{"name": name, "model_id": model_id} for name, model_id in zip("ab", model_ids, strict=False)]
    api.run("comparisons", **IRIS, candidates=candidates, criteria=[{"metric": "accuracy"}])
    validation = api.run("cross-validations", **fits[0], split={"kind": "kfold", "folds": 3})
    api.ended(api.ok("/v1/fits", **fits[0], timeout_seconds=1e-9)["id"])
    calls = [("GET", f"/v1/runs/{validation['id']}/predictions?format=json", None)]
    for model_id, fit in zip(model_ids, fits, strict=True):
        calls.append(("POST", f"/v1/models/{model_id}/predictions", {"data": fit["data"]}))
    return [*calls, ("GET", f"/v1/datasets/{dataset['id']}/rows", None), ("GET", "/v1/runs?tag=kept", None)]


def record(api, calls):
    request = IRIS | {"model": {"kind": "baseline"}}
    api.ok("/v1/fits", **request)
    api.ok(f"/v1/runs/{api.ok('/v1/fits', **request)['id']}/cancel")
    for collection in ("datasets", "models", "runs"):
        calls += [
            ("GET", f"/v1/{collection}/{item['id']}", None) for item in api.get(f"/v1/{collection}").json()["items"]
        ]
    return [[*call, api.request(*call[:2], json=call[2]).raise_for_status().json()] for call in calls]


def dump(folder, url):
    if url is None:
        with closing(sqlite3.connect(folder / "foldwise.db")) as connection:
            return "\n".join(connection.iterdump())
    script = subprocess.check_output([find_binaries() / "pg_dump", "--inserts", "--no-owner", url], text=True)
    return "\n".join(line for line in script.splitlines() if not line.startswith(("\\", "--")))


def write(name, url):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with serving({"data_dir": folder, "database_url": url}, workers=1, command=COMMAND) as api:
            calls = fill(api)
        with serving({"data_dir": folder, "database_url": url}, workers=0, command=COMMAND) as api:
            (folder / "replies.json").write_text(json.dumps(record(api, calls)))
        (folder / "dump.sql").write_text(dump(folder, url))
        with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz"), "w:xz") as archive:
            for part in ("dump.sql", "replies.json", "blobs"):
                archive.add(folder / part, part)


if __name__ == "__main__":
    postgres = Postgres(find_binaries())
    postgres.start()
    try:
        write("sqlite", None)
        write("postgresql", postgres.new_database())
    finally:
        postgres.remove()
