"""The backend that calls our own server."""

import functools
import inspect
import secrets
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError

from memory_adapters.backends.http.operations import IDEMPOTENCY_HEADER, OPERATIONS, Operation
from memory_adapters.backends.http.transport import Transport
from memory_adapters.errors import InvalidInput, Unsupported

TIMEOUT_SECONDS = 60.0
# A longer request gets more time, at a tenth of the rate at which one core embeds text.
_MIN_BYTES_A_SECOND = 2_000
# How every released server begins its refusal of a route or a field that it does not have.
_SIGNS_OF_AN_OLDER_SERVER = ("This server has no route", "Unknown argument")


class RemoteBackend:
    """Has every method of every protocol. A retried write takes effect once."""

    def __init__(
        self, url: str, api_key: str | None = None, *, deadline: float | None = None
    ) -> None:
        self._transport = Transport(url, api_key)
        self._deadline = deadline

    def close(self) -> None:
        self._transport.close()

    def __repr__(self) -> str:
        return f"RemoteBackend({self._transport.url!r})"

    def _call(self, operation: Operation, arguments: dict[str, Any]) -> Any:
        # Defaults are left out and unknown fields in the reply passed over, so that either end
        # can be upgraded first.
        try:
            body = operation.request(**arguments).model_dump_json(exclude_defaults=True).encode()
        except PydanticSerializationError:
            raise InvalidInput(f"An argument of {operation.path} is not valid text.") from None
        answer = self.post(operation.path, body)
        try:
            return vars(operation.reply.model_validate_json(answer, extra="ignore"))["result"]
        except ValidationError:
            raise self._transport.wrong_reply(operation.path) from None

    def post(self, path: str, body: bytes) -> bytes:
        try:
            return self._transport.post(
                path,
                body,
                timeout=self._deadline or TIMEOUT_SECONDS + len(body) / _MIN_BYTES_A_SECOND,
                deadline=self._deadline,
                headers={IDEMPOTENCY_HEADER: secrets.token_hex(16)},
            )
        except (InvalidInput, Unsupported) as error:
            if not str(error).startswith(_SIGNS_OF_AN_OLDER_SERVER):
                raise
            raise Unsupported(
                f"{self._transport.url} lacks what this client asks for. If that is the right "
                f"URL, upgrade the server. It said: {error}"
            ) from None

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Callable[..., Any]: ...


def _remote_method(operation: Operation) -> Callable[..., Any]:
    signature = inspect.signature(operation.method)

    @functools.wraps(operation.method)
    def method(self: RemoteBackend, *positional: Any, **named: Any) -> Any:
        call = signature.bind(self, *positional, **named)
        call.apply_defaults()
        _, *values = call.arguments.values()
        return self._call(operation, dict(zip(operation.request.model_fields, values, strict=True)))

    return method


for _operation in OPERATIONS:
    setattr(RemoteBackend, _operation.method.__name__, _remote_method(_operation))
