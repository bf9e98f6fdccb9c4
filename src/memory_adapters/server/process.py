"""Runs the application on uvicorn, in one process or several."""

import asyncio
import gc
import json
import os
import signal
import ssl
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

from memory_adapters.core.extras import require_extra

require_extra("server", "starlette", "uvicorn", "prometheus_client")

import uvicorn

from memory_adapters.errors import InvalidInput
from memory_adapters.server.app import SHARED_FOLDER_VARIABLE, App, open_ready
from memory_adapters.server.settings import UVICORN_OPTIONS, Settings

_SETTINGS_VARIABLE = "_MEMORY_ADAPTERS_SERVER_SETTINGS"
_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": {"format": "%(asctime)s %(levelname)s [%(process)d] %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "loggers": {
        name: {"handlers": ["stderr"], "level": "INFO", "propagate": False}
        for name in ("uvicorn", "memory_adapters")
    },
}


class Loop(asyncio.SelectorEventLoop):
    async def create_server(self, *arguments: Any, **options: Any) -> asyncio.Server:
        # TLS waits for the peer to agree to close, which an idle client never does. With the
        # default of 30 seconds, each shutdown would take that long.
        limit = 5 if options.get("ssl") else None
        return await super().create_server(*arguments, ssl_shutdown_timeout=limit, **options)


def worker_app() -> App:
    """uvicorn calls this by name in each worker, so the settings come through the environment."""
    # A recall lets go of the GIL often, and beside a busy thread waits this long each time.
    sys.setswitchinterval(0.0002)
    app = App(Settings(**json.loads(os.environ[_SETTINGS_VARIABLE])))
    gc.freeze()  # A full collection stops every request, so it skips what start-up has loaded.
    return app


def serve(settings: Settings) -> None:
    """Until SIGTERM or Ctrl-C, which let the requests in progress finish."""
    _check_certificate(settings)
    # uvicorn raises the signal again once it has shut down; that is no failure.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    os.environ[_SETTINGS_VARIABLE] = json.dumps(asdict(settings))
    with ExitStack() as stack:
        if settings.workers > 1:
            open_ready(settings).close()  # Fail once and in one line, not in every worker.
            folder = tempfile.TemporaryDirectory(prefix="memory-adapters-metrics-")
            os.environ[SHARED_FOLDER_VARIABLE] = stack.enter_context(folder)
        uvicorn.run(
            f"{__name__}:{worker_app.__name__}",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            ssl_certfile=settings.tls_cert,
            ssl_keyfile=settings.tls_key,
            loop=f"{__name__}:{Loop.__name__}",
            log_config=_LOGGING,
            timeout_keep_alive=75,  # Longer than load balancers keep an idle connection.
            timeout_graceful_shutdown=30,
            timeout_worker_healthcheck=120,  # Loading a model can keep a worker silent.
            **UVICORN_OPTIONS,
        )


def _check_certificate(settings: Settings) -> None:
    if settings.tls_cert is None:
        if settings.tls_key is not None:
            raise InvalidInput("--tls-key needs --tls-cert.")
        return
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.tls_cert, settings.tls_key)
    except OSError as error:
        raise InvalidInput(
            f"--tls-cert and --tls-key must be a certificate and its key, in PEM ({error})."
        ) from error
