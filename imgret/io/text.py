"""Text as it compares."""

import unicodedata


def folded(text: str) -> str:
    """A form in which letter case, spacing and the spelling of accents do not matter."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
