"""How a chat history is stored, for those who purge, erase or export one without LangChain.

Each append is one entry of state: a line of JSON for its header, and one for its messages. Its key
is the session's prefix, a sequence number and a random part. The newest entry's expiry is the whole
history's, since part of a chat would mislead.
"""

import hashlib
import json
from datetime import UTC, datetime

TRANSCRIPTS = b"chat\xff"


def transcript_prefix(session: str) -> bytes:
    # A session's id may be longer than a key.
    digest = hashlib.sha256(session.encode(errors="surrogatepass")).hexdigest()
    return TRANSCRIPTS + digest.encode() + b"\xff"


_PREFIX_BYTES = len(transcript_prefix(""))


def transcript_of(key: bytes) -> bytes | None:
    """The prefix of the history that this key belongs to, if it belongs to one."""
    return key[:_PREFIX_BYTES] if key.startswith(TRANSCRIPTS) else None


def has_expired(entry: bytes) -> bool:
    try:
        expiry = json.loads(entry.partition(b"\n")[0])["expires_at"]
        return expiry is not None and datetime.fromisoformat(expiry) <= datetime.now(UTC)
    except (ValueError, TypeError, KeyError):  # What we cannot read is not ours to purge.
        return False
