"""A page for looking into memories and correcting them, and the routes that it calls."""

from memory_adapters.core.extras import require_extra

require_extra("server", "ormsgpack", "starlette", "uvicorn")

from memory_adapters.server.inspector.page import add_page
from memory_adapters.server.inspector.routes import ROUTES

__all__ = ["ROUTES", "add_page"]
