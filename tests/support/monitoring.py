"""A made-up model in production, and a monitor that is fed and worked on with no service."""

import pickle
import threading
from concurrent.futures import Future
from datetime import datetime, timedelta

import numpy as np

from foldwise.schemas.datasets import Data
from foldwise.schemas.monitors import HistoryQuery, MonitorRequest
from foldwise.services import monitor_appends, monitors
from foldwise.services.stored_inputs import StoredInputs
from foldwise.store import monitors as stored
from foldwise.worker.monitor_turn import Turn

START = datetime(2025, 1, 27)
OPTIONS = {
    "id_column": "id",
    "time_column": "at",
    "target": "y",
    "scores": "p",
    "metrics": ["accuracy", "brier", "roc_auc"],
    "alarms": [{"metric": "accuracy", "tolerance": 0.02}],
}


def stream(n_rows, error=0.13, first=0, minutes=5, start=START):
    """Rows from the `first` on, one every so many minutes."""
    random, places = np.random.default_rng(first), range(first, first + n_rows)
    p = random.random(n_rows).round(3)
    y = (p > 0.5) ^ (random.random(n_rows) < error)
    times = [(start + timedelta(minutes=minutes * place)).isoformat() for place in places]
    return [
        {"id": f"r{place}", "at": time, "p": score, "y": int(label), "shop": "ab"[place % 2]}
        for place, time, score, label in zip(places, times, p.tolist(), y, strict=True)
    ]


REFERENCE = stream(3000, first=10**6)


class InlineExecutor:
    capacity = 1

    def __init__(self, store):
        self._blobs = store.blobs

    def submit(self, claim, task):
        future = Future()
        future.set_result(pickle.dumps(pickle.loads(pickle.dumps(task))(StoredInputs(self._blobs, claim.project_id))))
        return future

    def cancel(self, _):
        pass


def take_turn(store, executor=None):
    """Whether a monitor was due."""
    with store.database.write() as connection:
        claim = stored.claim(connection, [], 60)
    if claim:
        Turn(store, executor or InlineExecutor(store), claim, threading.Event()).run()
    return claim is not None


class Watched:
    def __init__(self, project, reference=REFERENCE, **options):
        request = MonitorRequest.model_validate({"reference": {"rows": reference}, **OPTIONS, **options})
        self.project, self.id = project, monitors.create_monitor(project, request, None).id

    def predict(self, rows, key=None):
        return monitor_appends.add_predictions(self.project, self.id, Data(rows=rows), key).model_dump()

    def label(self, rows, key=None):
        return monitor_appends.add_labels(self.project, self.id, Data(rows=rows), key).model_dump()

    def feed(self, rows):
        self.predict(rows)
        self.label(rows)
        return self.settled()

    def state(self):
        return monitors.get_monitor(self.project, self.id)

    def settled(self):
        while take_turn(self.project.store):
            pass
        monitor = self.state()
        assert monitor.up_to_date, monitor.warnings
        return monitor

    def history(self, every="day"):
        self.settled()
        return monitors.read_history(self.project, self.id, HistoryQuery(every=every, limit=1000)).items
