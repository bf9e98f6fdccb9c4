"""Cuts a long text into pieces that an embedding model reads well."""

from memory_adapters.language.sentences import best_cut

# Counted in UTF-8 bytes, which follow tokens better than characters do: about 140 tokens of
# English, or 210 of Chinese.
PASSAGE_BYTES = 640
MAX_PASSAGES = 256


def split_passages(text: str) -> list[str]:
    """Return at least one passage. Past MAX_PASSAGES, an even spread with the first and last."""
    passages, start = [], 0
    while start < len(text):
        window = (
            text[start : start + PASSAGE_BYTES].encode()[:PASSAGE_BYTES].decode(errors="ignore")
        )
        if start + len(window) < len(text):
            window = window[: best_cut(window, len(window) // 2, len(window))]
        start += len(window)
        if window.strip():
            passages.append(window)
    if len(passages) > MAX_PASSAGES:
        last = len(passages) - 1
        return [passages[step * last // (MAX_PASSAGES - 1)] for step in range(MAX_PASSAGES)]
    return passages or [text]
