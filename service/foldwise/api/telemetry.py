"""What `/metrics` tells Prometheus. No label takes a value that a caller chose, and none names a project."""

from collections.abc import Iterator
from http import HTTPMethod

from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from foldwise.services.readiness import measure_queue
from foldwise.store.store import Store

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Telemetry:
    media_type = CONTENT_TYPE_PLAIN_0_0_4

    def __init__(self, store: Store) -> None:
        self._registry = registry = CollectorRegistry()
        self._requests = Counter(
            "foldwise_http_requests", "Requests answered.", ["method", "route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "foldwise_http_request_duration_seconds",
            "Time until the reply began.",
            ["method", "route"],
            registry=registry,
            buckets=_BUCKETS,
        )
        ProcessCollector(registry=registry)
        registry.register(_Queue(store))

    def count_request(self, method: str, route: str | None, status: int, seconds: float) -> None:
        labels = method if method in HTTPMethod.__members__ else "other", route or "other"
        self._requests.labels(*labels, status).inc()
        self._seconds.labels(*labels).observe(seconds)

    def render(self) -> bytes:
        return generate_latest(self._registry)


class _Queue(Collector):
    """Read at each scrape, so every API process of a database reports the same."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[GaugeMetricFamily]:
        queue = measure_queue(self._store)
        yield GaugeMetricFamily("foldwise_database_up", "Whether the database answered.", queue is not None)
        if queue is None:
            return
        runs = GaugeMetricFamily("foldwise_runs", "Runs that have not ended.", labels=["kind", "status"])
        for labels, number in queue.runs.items():
            runs.add_metric(labels, number)
        yield runs
        yield GaugeMetricFamily("foldwise_oldest_queued_seconds", "Age of the oldest queued run.", queue.oldest_seconds)
        yield GaugeMetricFamily("foldwise_worker_up", "Whether any worker is alive.", queue.has_worker)
        monitors = GaugeMetricFamily("foldwise_monitors", "Monitors by their status.", labels=["status"])
        for status, number in queue.monitors.items():
            monitors.add_metric([status], number)
        yield monitors
        yield GaugeMetricFamily("foldwise_monitors_behind", "Monitors that are not up to date.", queue.monitors_behind)
