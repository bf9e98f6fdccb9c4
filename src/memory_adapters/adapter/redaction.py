"""A `save_filter` that keeps well-known kinds of secret out of memory."""

import re

_MARK = "[redacted]"
_KEY = re.compile(
    r"""
    -----BEGIN[A-Z ]{0,30}PRIVATE\ KEY[A-Z ]{0,10}-----.*?(?:-----END[A-Z ]{0,50}-----|\Z)
    | (?<![\w-])(?:
        (?:sk|xai|pplx|glpat|xox[a-z]|xapp|pypi)-(?=[\w-]{0,200}[A-Z\d])[\w-]{16,}
        | (?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat|hf|gsk|npm|lsv2)
          _(?=\w{0,200}[A-Z\d])\w{16,}
        | (?:AKIA|ASIA)[A-Z\d]{16}\b
        | AIza[\w-]{30,}
        | SG\.[\w-]{16,}\.[\w-]{16,}
        | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}
    )
    """,
    re.X | re.S | re.A,
)
_URL_PASSWORD = re.compile(
    r"(://[^\s/:]{0,200}:)[^\s/]{1,500}(?=@)|([?&;](?:password|passwd|pwd)=)[^\s&;]+", re.I
)
# Written whole, or in groups as they are printed on cards; the longer forms are tried first.
_CARDS = [
    re.compile(rf"(?<!\d)(?<!\d\.)(?=[2-6]){form}(?!\d)".replace(" ", r"[ \xa0.-]"))
    for form in (r"(?:\d{4} ){4}\d{3}", r"(?:\d{4} ){3}\d{4}", r"\d{4} \d{6} \d{4,5}", r"\d{13,19}")
]


def redact_secrets(text: str, speaker: str | None = None) -> str:
    """Replace card numbers, well-known API keys, private keys and passwords in URLs.

    It does not catch passwords or PINs in prose, keys with no known prefix, a card's expiry or
    security code, bank accounts, or personal data such as names and addresses.

    Args:
        text: What was said.
        speaker: Ignored; it is there so that this can be a `save_filter`.

    Returns:
        The text, with `[redacted]` in place of each secret.
    """
    text = _URL_PASSWORD.sub(rf"\1\2{_MARK}", _KEY.sub(_MARK, text))
    for card in _CARDS:
        text = card.sub(lambda number: _MARK if _passes_luhn(number[0]) else number[0], text)
    return text


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
