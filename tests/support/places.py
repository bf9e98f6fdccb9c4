from dataclasses import dataclass

from memory_adapters import Client, Principal


@dataclass
class Place:
    """An empty store that a test has to itself. Any process can open it with `options`."""

    backend: str
    api_key: str | None = None

    @property
    def options(self):
        """Keywords for a client, a namespace, a pipeline or an adapter."""
        return {"backend": self.backend} | ({"api_key": self.api_key} if self.api_key else {})

    def options_as(self, name, grants=()):
        """Keywords for a client that writes as this principal. A server's place makes a key."""
        return {"backend": self.backend, "principal": Principal(name, grants)}

    def client(self, user_id=None, **more):
        return Client(user_id=user_id, **self.options, **more)
