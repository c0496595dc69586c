"""Comparing names that people typed."""

import unicodedata


def folded(text: str) -> str:
    """The text in a form where letter case, spacing and the encoding of accents do not matter."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
