"""Takes a request through admission and into the engine, as its key."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

from starlette.requests import Request
from starlette.responses import Response

from memory_adapters.backends.http.operations import IDEMPOTENCY_HEADER
from memory_adapters.backends.local import LocalBackend
from memory_adapters.core.validation import check_size
from memory_adapters.server.admission import Admission
from memory_adapters.server.bodies import BodyReader
from memory_adapters.server.keys import Key, Keys
from memory_adapters.server.metrics import Metrics
from memory_adapters.server.refusals import logger, refusal_for
from memory_adapters.server.routes import Route
from memory_adapters.server.settings import Settings

MAX_IDEMPOTENCY_KEY_CHARS = 255
# Well above the cores, so that writers who queue on a lock leave threads for readers.
_THREADS = 64


class Gateway:
    def __init__(self, local: LocalBackend, settings: Settings, metrics: Metrics) -> None:
        self._local = local
        self._metrics = metrics
        self._logs_access = settings.access_log
        self._admission = Admission(Keys(local.engine.database), settings.rate_limit)
        self._bodies = BodyReader(settings.max_body_mb * 1_000_000)
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="request")

    def endpoint(self, route: Route) -> Callable[[Request], Awaitable[Response]]:
        async def handle(request: Request) -> Response:
            started, key = time.perf_counter(), None
            try:
                # Before the body is read, so that nobody without a key costs us memory.
                key = await self._admission.admit(request.headers.get("authorization", ""))
                retry_key = request.headers.get(IDEMPOTENCY_HEADER, "")
                check_size(
                    IDEMPOTENCY_HEADER, len(retry_key), MAX_IDEMPOTENCY_KEY_CHARS, "characters"
                )
                async with self._bodies.hold(request, route.max_bytes) as body:
                    reply = await asyncio.get_running_loop().run_in_executor(
                        self._threads, self._answer, route, key, retry_key, body
                    )
                response = Response(reply, media_type="application/json")
            except Exception as error:
                response = refusal_for(error, route.path)
            self._record(route, key, response.status_code, time.perf_counter() - started)
            return response

        return handle

    def close(self) -> None:
        """Waits for the work that has begun."""
        self._threads.shutdown(cancel_futures=True)

    def _answer(self, route: Route, key: Key, retry_key: str, body: bytes) -> bytes:
        request = route.parse(route.request, body)
        # With the route and the body in it, a reused key cannot pass for another request.
        request_id = f"{route.path} {hashlib.sha256(body).hexdigest()} {retry_key}"
        backend = self._local.acting_as(key.access(request_id if retry_key else None))
        try:
            return route.answer(backend, request).model_dump_json().encode()
        finally:
            backend.close()

    def _record(self, route: Route, key: Key | None, status: int, seconds: float) -> None:
        self._metrics.observe(route.path, status, seconds)
        if self._logs_access:
            key_id = key.id if key else "-"
            logger.info("%s %d %.1f ms key=%s", route.path, status, seconds * 1000, key_id)
