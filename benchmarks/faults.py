"""Submits runs while processes and the database are killed and frozen, then checks that nothing was lost.

Run it from the checkout's root: `.venv/bin/python -m benchmarks.faults`. It needs PostgreSQL's server binaries.
"""

import argparse
import re
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import httpx

from foldwise.settings import Settings
from foldwise.store.database import Database, database_url
from tests.support.dask import dask_cluster
from tests.support.deployment import START_SECONDS, Deployment, runs_in_hand
from tests.support.postgres import Postgres, find_binaries
from tests.support.receiver import receiving
from tests.support.service import Api, Process, wait_until

DATABASES = ("sqlite", "postgresql")
PROBLEM = {
    "data": {"dataset_id": "adult"},
    "target": "income",
    "features": ["age", "sex", "occupation"],
    "metrics": ["accuracy", "log_loss"],
    "intervals": {"resamples": 100},
}
TREE, LOGISTIC = {"kind": "tree", "max_depth": 4}, {"kind": "logistic"}
REQUESTS = [
    ("cross-validations", PROBLEM | {"model": TREE, "split": {"kind": "kfold", "folds": 4}}),
    ("fits", PROBLEM | {"model": TREE}),
    ("cross-validations", PROBLEM | {"model": LOGISTIC, "split": {"kind": "kfold", "folds": 3}, "seed": 1}),
    ("cross-validations", PROBLEM | {"model": TREE, "split": {"kind": "kfold", "folds": 5, "repeats": 2}, "seed": 2}),
]

# The database itself records each time that a run is given an end, so that a second one cannot hide.
_ENDED = "AFTER UPDATE OF status ON runs FOR EACH ROW WHEN (NEW.status NOT IN ('queued', 'running'))"
_RECORD = "BEGIN INSERT INTO audit VALUES (NEW.id);"
AUDIT = {
    "sqlite": [f"CREATE TRIGGER audit {_ENDED} {_RECORD} END"],
    "postgresql": [
        f"CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ {_RECORD} RETURN NULL; END $$",
        f"CREATE TRIGGER audit {_ENDED} EXECUTE FUNCTION audit()",
    ],
}


@dataclass(frozen=True)
class Findings:
    # For each fault that was done: its name, and how many runs the worker that it was aimed at had in hand.
    faults: list[tuple[str, int]]
    resumed: int
    wrongs: list[str]


def disturb(
    runs: int,
    rounds: int,
    postgres: Postgres | None,
    with_dask: bool,
    distinct: int = 4,
    *,
    all_kinds: bool = False,
    restart_every: int = 1,
    rows: int | None = None,
) -> Findings:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        receiver = stack.enter_context(receiving())
        settings = {"data_dir": folder, "database_url": postgres and postgres.new_database(), **receiver.settings}
        cluster = stack.enter_context(dask_cluster(folder)) if with_dask else None
        deployment = Deployment(stack, settings, postgres, cluster)
        deployment.wait_until_whole()
        faults = [
            (fault, target)
            for number in range(rounds)
            for fault, target in deployment.faults(all_kinds)
            if number % restart_every == 0 or not deployment.needs_a_restart(fault)
        ]
        api = deployment.api
        data = {"data": {"dataset_id": head_of_adult(api, rows)}} if rows else {}
        requests = [(collection, body | data) for collection, body in REQUESTS[:distinct]]
        undisturbed = [outcome(api, api.run(collection, **body)) for collection, body in requests]
        database = stack.enter_context(closing(Database(database_url(Settings(**settings)), 60)))
        with database.write() as connection:
            for statement in ("CREATE TABLE audit (run_id TEXT)", *AUDIT[connection.dialect.name]):
                connection.exec_driver_sql(statement)

        clients, submissions, done = ThreadPoolExecutor(2), [], []
        stack.callback(clients.shutdown, wait=False, cancel_futures=True)
        n_ended = 0
        for place, (fault, target) in enumerate(faults, start=1):
            # A run that four faults in a row keep from any progress rightly fails, so none is left to meet that many.
            due = runs * max(0, place - 3) // len(faults)
            for submission in submissions[n_ended:due]:
                api.ended(submission.result())
            n_ended, numbers = due, range(len(submissions), runs * place // len(faults))
            submissions += [clients.submit(submit, api, number, requests, receiver.url) for number in numbers]
            done.append((fault.__name__, once_busy(target())))
            fault()
            deployment.wait_until_whole()
            print(f"{place} of {len(faults)}: {fault.__name__}", file=sys.stderr)

        ended = [api.ended(submission.result()) for submission in submissions]
        wrongs = [
            f"{run['id']} {run['status']} with another outcome: {run['error']}"
            for number, run in enumerate(ended)
            if run["status"] != "succeeded" or outcome(api, run) != undisturbed[number % distinct]
        ]
        wrongs += miscounts(database, ended, distinct)
        wait_until(lambda: {run["id"] for run in ended} <= {e["data"]["id"] for e in receiver.events()}, "webhooks")
        wrongs += [f"a traceback in:\n{process.log}" for process in deployment.processes if "Traceback" in process.log]
        return Findings(done, sum(run["attempts"] > 1 for run in ended), wrongs)


def head_of_adult(api: Api, rows: int) -> str:
    lines = api.get("/v1/datasets/adult/file?format=csv").content.splitlines(keepends=True)
    return api.upload(b"".join(lines[: rows + 1]))["id"]


def submit(api: Api, number: int, requests: list[tuple[str, dict]], webhook_url: str) -> str:
    """As a careful client does: again, with the same key, until it is accepted."""
    collection, body = requests[number % len(requests)]

    def accepted() -> str | None:
        try:
            headers = {"Idempotency-Key": f"run-{number}"}
            response = api.post(f"/v1/{collection}", json=body | {"webhook_url": webhook_url}, headers=headers)
        except httpx.TransportError:
            return None
        assert response.is_success or response.status_code in (429, 503), response.text
        return response.json()["id"] if response.is_success else None

    return wait_until(accepted, "a run to be accepted", seconds=START_SECONDS)


def once_busy(worker: Process, seconds: float = 10) -> int:
    """The other worker may get all the runs, so it does not wait for ever."""
    deadline = time.monotonic() + seconds
    while not (in_hand := runs_in_hand(worker)) and time.monotonic() < deadline:
        time.sleep(0.01)
    return in_hand


def outcome(api: Api, run: dict) -> tuple[str, bytes]:
    """The result, but for its ids and times, and the predictions if it has any."""
    predictions = api.get(f"/v1/runs/{run['id']}/predictions?format=csv")
    result = re.sub(r"(mdl|run)_\w{24}|'created_at': '[^']+'", "", repr(run["result"]))
    return result, predictions.content if predictions.is_success else b""


def miscounts(database: Database, ended: list[dict], distinct: int) -> list[str]:
    queries = {
        "SELECT run_id FROM audit": [run["id"] for run in ended],
        "SELECT count(*) FROM runs": [len(ended) + distinct],
        "SELECT run_id FROM models JOIN audit USING (run_id)": [run["id"] for run in ended if run["kind"] == "fit"],
        "SELECT count(*) FROM checkpoints": [0],
    }
    with database.read() as connection:
        found = {query: connection.exec_driver_sql(query).scalars().all() for query in queries}
    return [f"{query} gave {found[query]}" for query, right in queries.items() if sorted(found[query]) != sorted(right)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3, help="how often each fault is done")
    parser.add_argument("--restart-every", type=int, default=1, help="do faults that need a restart in every Nth round")
    parser.add_argument("--rows", type=int, help="use only the first rows of adult")
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    arguments, postgres, wrongs = parser.parse_args(), Postgres(find_binaries()), []
    postgres.start()
    try:
        for name in arguments.databases:
            started, server = time.monotonic(), postgres if name == "postgresql" else None
            findings = disturb(
                arguments.runs,
                arguments.rounds,
                server,
                with_dask=True,
                all_kinds=True,
                restart_every=arguments.restart_every,
                rows=arguments.rows,
            )
            busy = Counter(fault for fault, in_hand in findings.faults if in_hand)
            print(
                f"{name}: {arguments.runs} runs and {len(findings.faults)} faults in {time.monotonic() - started:.0f} s"
            )
            print(f"  faults: {dict(Counter(fault for fault, _ in findings.faults))}")
            print(f"  faults that met a busy worker: {dict(busy)}")
            print(f"  {findings.resumed} runs were resumed; {len(findings.wrongs)} things went wrong", flush=True)
            wrongs += findings.wrongs
    finally:
        postgres.remove()
    if wrongs:
        raise SystemExit("\n".join(wrongs))


if __name__ == "__main__":
    main()
