"""Spelling an option in a message as its caller would.

Messages are written with the command's flags, as in "Give --tile-size". For Python, a config and
the page, that becomes "Give `tile_size`".
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from imgret.errors import ImgretError

# A whole command that a message offers, such as "Run: imgret check --archive a", keeps its flags.
_COMMAND = r"(?:: imgret [a-z]+|pip install)\b.*?(?:\. |$)"
# A word of its own, and no part of a file's name.
_FLAG = r"(?<![^\s(])(--[a-z][a-z-]*|-k)\b(?![\w-]|[./]\w)"
_COMMAND_OR_FLAG = f"{_COMMAND}|{_FLAG}"
_ARGUMENT = r"^[A-Z]+(?= is |: )"

_on_command_line = ContextVar("on_command_line", default=False)


@contextmanager
def command_line(active: bool = True) -> Iterator[None]:
    """While this is active, the options at hand were typed as flags."""
    token = _on_command_line.set(active)
    try:
        yield
    finally:
        _on_command_line.reset(token)


def as_keywords(text: str) -> str:
    def keyword(match: re.Match[str]) -> str:
        return f"`{match[1].lstrip('-').replace('-', '_')}`" if match[1] else match[0]

    text = re.sub(_ARGUMENT, lambda match: f"`{match[0].lower()}`", text)
    return re.sub(_COMMAND_OR_FLAG, keyword, text)


def spelled(text: str) -> str:
    """A message for the present caller."""
    return text if _on_command_line.get() else as_keywords(text)


@contextmanager
def spelling_errors() -> Iterator[None]:
    """Let an error that leaves this block spell options for the present caller."""
    try:
        yield
    except ImgretError as error:
        error.args = (spelled(str(error)),)
        raise
