"""The `Transfer` protocol on the local engine."""

from memory_adapters.backends.local.caller import Caller


class LocalTransfer(Caller):
    pass
