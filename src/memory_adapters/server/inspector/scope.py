"""What most of the page's requests start with: a namespace, and perhaps a memory in it."""

from memory_adapters.client.client import Client
from memory_adapters.core.fields import Label, NamespaceField, Record
from memory_adapters.protocols.backend import Backend


class InNamespace(Record):
    namespace: NamespaceField
    also: tuple[NamespaceField, ...] = ()

    def client(self, backend: Backend) -> Client:
        return Client(backend=backend, namespace=self.namespace or None, also=self.also)


class OfMemory(InNamespace):
    id: Label
