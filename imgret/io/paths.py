"""Paths as people type them."""

import os
from collections.abc import Sequence
from pathlib import Path

from imgret.errors import InputError

PathLike = str | os.PathLike[str]


def absolute_path(path: PathLike) -> Path:
    """With ~ expanded. Links are not followed, so that messages show the path that was given."""
    return Path(os.path.abspath(os.path.expanduser(path)))


def check_suffix(path: PathLike, suffixes: Sequence[str]) -> None:
    """Refuse to write a file whose ending names none of the formats."""
    if Path(path).suffix.lower() not in suffixes:
        raise InputError(
            f"Cannot tell what to write to {path}. End its name in {', '.join(suffixes)}."
        )
