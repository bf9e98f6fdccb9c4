"""Prometheus metrics. Their labels are routes and statuses, never anything that a caller wrote."""

import os

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.responses import Response

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
"""Several workers each write to files in this folder, and any of them reports the sums."""

_registry = CollectorRegistry()
_requests = Counter(
    "memory_adapters_requests", "Requests answered.", ["route", "status"], registry=_registry
)
_seconds = Histogram(
    "memory_adapters_request_seconds",
    "Time from a request's headers to its reply.",
    ["route"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
    registry=_registry,
)


def observe(route: str, status: int, seconds: float) -> None:
    _requests.labels(route, status).inc()
    _seconds.labels(route).observe(seconds)


def report(_: object) -> Response:
    is_shared = SHARED_FOLDER_VARIABLE in os.environ
    source = MultiProcessCollector(None) if is_shared else _registry  # type: ignore[no-untyped-call]
    return Response(generate_latest(source), media_type="text/plain; version=0.0.4")
