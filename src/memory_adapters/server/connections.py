"""What uvicorn's HTTP connections lack."""

import asyncio
import socket
from contextlib import suppress

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 65_536
_TLS_GOODBYE_SECONDS = 2


class Connection(HttpToolsProtocol):
    """Sends and closes without delay, and bounds a request's URL and headers."""

    _head_bytes: int | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        # asyncio leaves Nagle's algorithm on for the socket that several workers share, and each
        # reply would wait 40 ms between its head and its body.
        with suppress(OSError):  # The peer has gone already.
            connection = transport.get_extra_info("socket")
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        super().connection_made(transport)

    def shutdown(self) -> None:
        super().shutdown()
        # TLS waits for the peer to agree to close, and a client's idle connection never answers.
        if self.scheme == "https" and self.transport.is_closing():
            self.loop.call_later(_TLS_GOODBYE_SECONDS, self.transport.abort)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_bytes is not None and not self.transport.is_closing():
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES:
                self._refuse_head()

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        if len(self.url) + sum(len(name + value) for name, value in self.headers) > MAX_HEAD_BYTES:
            self._refuse_head()
            raise ValueError("Stops the parser.")
        super().on_headers_complete()

    def _refuse_head(self) -> None:
        self.send_400_response(f"The headers are over the limit of {MAX_HEAD_BYTES:,} bytes.")

    def send_400_response(self, msg: str) -> None:
        if not self.transport.is_closing():  # The stopped parser would answer a second time.
            super().send_400_response(msg)
