"""Real server processes for tests, benchmarks and examples."""

import os
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import requests

from memory_adapters.server.keys import open_keys
from tests.support.places import Place
from tests.support.ports import free_port


class Server:
    """`memory-adapters serve` on a loopback port, as a context manager."""

    def __init__(self, database, *options, port=None, env=None):
        self.database = str(database)
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name) / "log"
        command = [sys.executable, "-m", "memory_adapters", "serve", "--backend", self.database]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "--port", str(self.port), *options],
                stdout=log,
                stderr=log,
                env=os.environ | (env or {}),
            )

    def __enter__(self):
        deadline = time.monotonic() + 180
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                if self.request("GET", "/healthz").ok:
                    return self
            except requests.ConnectionError:
                pass
            time.sleep(0.05)
        self.stop()
        raise AssertionError(f"The server did not start:\n{self.log}")

    def __exit__(self, *_):
        self.stop()
        self._folder.cleanup()

    def stop(self):
        """Return its exit code."""
        self.process.send_signal(signal.SIGTERM)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

    @property
    def log(self):
        return self._log.read_text()

    def request(self, method, path, key=None, headers=None, **more):
        headers = ({"Authorization": f"Bearer {key}"} if key else {}) | (headers or {})
        with requests.Session() as session:
            session.trust_env = False
            return session.request(method, self.url + path, headers=headers, timeout=60, **more)

    def new_key(self, tenant, **options):
        with open_keys(self.database) as keys:
            return keys.create(tenant, **options)

    def new_place(self):
        tenant = uuid.uuid4().hex
        return ServedPlace(self.url, self.new_key(tenant), self, tenant)


@dataclass
class ServedPlace(Place):
    """A tenant of its own on a server."""

    server: Server = None
    tenant: str = ""

    def new_key(self, **options):
        return self.server.new_key(self.tenant, **options)

    def options_as(self, name, grants=()):
        return {"backend": self.backend, "api_key": self.new_key(name=name, grants=grants)}

    def post(self, path, json=None, **more):
        return self.server.request("POST", path, self.api_key, json=json, **more)
