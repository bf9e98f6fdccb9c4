"""A relay on loopback in front of the tests' PostgreSQL, which can cut a connection at a commit."""

import selectors
import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

_COMMIT = b"Q\0\0\0\x0bCOMMIT\0"
_WRITE_BEGINS = b"BEGIN ISOLATION LEVEL READ COMMITTED"


class Proxy:
    """Set `cut` to "before" or "after", and the next write loses its connection at the commit."""

    def __init__(self, url):
        self._target = "127.0.0.1", urlsplit(url).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        port = self._listener.getsockname()[1]
        self.url = url.replace(f":{self._target[1]}/", f":{port}/") + "?sslmode=disable"
        self.cut = None
        self.round_trips = 0

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):  # The listener has closed.
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._relay, args=(client,), daemon=True).start()

    def _relay(self, client):
        with (
            suppress(OSError),
            client,
            socket.create_connection(self._target) as server,
            selectors.DefaultSelector() as selector,
        ):
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                selector.register(end, selectors.EVENT_READ)
            is_writing, last_sender = False, server
            while data := (sender := selector.select()[0][0].fileobj).recv(1 << 16):
                if sender is client:
                    self.round_trips += last_sender is server
                    if b"BEGIN" in data:
                        is_writing = _WRITE_BEGINS in data
                    if self.cut and is_writing and data == _COMMIT:
                        when, self.cut = self.cut, None
                        if when == "after":
                            server.sendall(data)
                            server.recv(1 << 16)  # The commit is done, and its answer is lost.
                        return
                (server if sender is client else client).sendall(data)
                last_sender = sender
