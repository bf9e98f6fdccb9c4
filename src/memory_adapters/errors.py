"""Every failure that the library reports, split by what the caller does next."""


class MemoryAdaptersError(Exception):
    """Catch this to handle any failure that the library reports."""


class InvalidInput(MemoryAdaptersError, ValueError):
    """Fix the argument or file that the message names; a retry will fail too."""


class NotFound(MemoryAdaptersError):
    """No memory with that id is within this client's reach."""


class Unsupported(MemoryAdaptersError):
    """This backend, or this version of the library, cannot do what was asked."""


class AuthError(MemoryAdaptersError):
    """The key is missing, unknown or revoked."""


class NotAuthorized(MemoryAdaptersError):
    """The key or principal is valid but may not do this."""


class RateLimited(MemoryAdaptersError):
    """Too many requests; wait, then retry.

    Args:
        message: What was refused.
        retry_after: The wait in seconds, if the service gave one. It is kept as an attribute.
    """

    def __init__(self, message: str = "", retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class QuotaExceeded(MemoryAdaptersError):
    """The account's quota is spent."""


class BackendUnavailable(MemoryAdaptersError):
    """The storage, the server or the embedder failed; a retry may succeed."""


class MissingExtra(Unsupported, ImportError):
    """Install the extra that the message names."""
