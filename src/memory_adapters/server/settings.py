"""What an operator may set."""

from dataclasses import dataclass, field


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
