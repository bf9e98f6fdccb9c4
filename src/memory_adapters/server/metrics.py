"""Prometheus metrics. Their labels are routes and statuses, never anything that a caller wrote."""

import os

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        # Several workers each write to files in one folder, and any of them reports the sums.
        is_shared = SHARED_FOLDER_VARIABLE in os.environ
        if is_shared:
            MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
        own = None if is_shared else self._registry
        self._requests = Counter(
            "memory_adapters_requests", "Requests answered.", ["route", "status"], registry=own
        )
        self._seconds = Histogram(
            "memory_adapters_request_seconds",
            "Time from a request's headers to its reply.",
            ["route"],
            buckets=_BUCKETS,
            registry=own,
        )

    def observe(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def report(self) -> bytes:
        return generate_latest(self._registry)
