"""Paths as people type them."""

import os
from pathlib import Path


def absolute_path(path: str | os.PathLike[str]) -> Path:
    """With ~ expanded. Links are not followed, so that messages show the path that was given."""
    return Path(os.path.abspath(os.path.expanduser(path)))
