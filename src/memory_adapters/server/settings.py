"""What an operator may set, and what is fixed."""

from dataclasses import dataclass, field
from typing import Any

MAX_HEAD_BYTES = 65_536
UVICORN_OPTIONS: dict[str, Any] = {
    "http": "h11",  # The other parser, httptools, would buffer headers without limit.
    "h11_max_incomplete_event_size": MAX_HEAD_BYTES,
    "ws": "none",
    "access_log": False,  # It would log URLs, which hold whatever a caller put there.
    "proxy_headers": False,
    "server_header": False,
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    backend: str | None = field(default=None, repr=False)
    embedder: str | None = None
    host: str = "127.0.0.1"
    port: int = 8765
    workers: int = 1
    rate_limit: int = 2_000
    """Requests a second, for each key in each worker. 0 is no limit."""
    max_body_mb: int = 640
    """The default admits the largest batch that a client does, in any script."""
    access_log: bool = False
    tls_cert: str | None = None
    tls_key: str | None = None
